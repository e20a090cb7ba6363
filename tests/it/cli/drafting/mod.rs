//! What `init` makes of documents and samples in the forms that makers really use.

mod adding;
mod fields;
mod forms;
mod names;

use super::*;

struct Drafted {
    folder: tempfile::TempDir,
    ran: Ran,
}

impl Drafted {
    /// `--from` or `--sample` is given the first file.
    async fn of(flag: &str, files: &[(&str, String)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let ran = Ran::of(command(folder.path()).args(["init", flag, files[0].0])).await;
        let ran = ran.exits(0);
        let drafted = Self { folder, ran };
        drafted.run(&["check"]).await.exits(0);
        drafted
    }

    async fn document(document: Value) -> Self {
        Self::of("--from", &[("api.json", document.to_string())]).await
    }

    async fn samples(name: &str, payloads: &[Value]) -> Self {
        let line = |data| format!("{}\n", json!({ "name": name, "data": data }));
        let text = String::from_iter(payloads.iter().map(line));
        Self::of("--sample", &[("samples.jsonl", text)]).await
    }

    async fn run(&self, words: &[&str]) -> Ran {
        Ran::of(command(self.folder.path()).args(words)).await
    }

    fn text(&self) -> String {
        self.read("mcp-outpost.toml")
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(file)).unwrap()
    }

    fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(file), text).unwrap();
    }

    fn table(&self) -> Value {
        toml::from_str(&self.text()).unwrap()
    }

    fn names(&self) -> Value {
        let events = self.table()["events"].take();
        let events = events.as_array().unwrap().iter();
        events.map(|event| event["name"].clone()).collect()
    }

    /// Of the first type.
    fn keeps(&self, field: &str) -> bool {
        let keep = &self.table()["events"][0]["keep"];
        keep.as_array().unwrap().contains(&field.into())
    }

    async fn serve(&self) -> Served {
        let mut serve = command(self.folder.path());
        serve.arg("serve").envs([
            ("MCP_OUTPOST_SERVER__LISTEN", "127.0.0.1:0"),
            ("MCP_OUTPOST_INTERNAL__LISTEN", "127.0.0.1:0"),
        ]);
        Served::start(serve, self.folder.path()).await
    }

    async fn received(&self, served: &Served, name: &str, arguments: Value) -> Value {
        let agent = developer(served, self.folder.path());
        let found = agent.get_events(json!({ "name": name, "arguments": arguments }));
        let events = found.await["events"].take();
        let events = events.as_array().unwrap().iter();
        events.map(|event| event["data"].clone()).collect()
    }
}

/// It requires every member.
fn object(properties: Value) -> Value {
    let required = Vec::from_iter(properties.as_object().unwrap().keys());
    json!({ "type": "object", "required": required, "properties": properties })
}

fn text() -> Value {
    json!({ "type": "string" })
}

fn post(schema: Value) -> Value {
    json!({ "post": { "requestBody": { "content": { "application/json": { "schema": schema } } } } })
}

fn openapi(webhooks: Value, schemas: Value) -> Value {
    json!({ "openapi": "3.1.0", "webhooks": webhooks, "components": { "schemas": schemas } })
}

fn named(schema: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{schema}") })
}
