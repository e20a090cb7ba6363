//! `--version`, `completions` and `config-schema`.

use super::*;

async fn run(arguments: &[&str]) -> Ran {
    Ran::of(command(&std::env::temp_dir()).args(arguments)).await
}

#[tokio::test]
async fn the_version_names_the_commit() {
    let expected = format!(
        "mcp-outpost {} ({})\n",
        mcp_outpost::VERSION,
        mcp_outpost::COMMIT
    );
    assert_eq!(run(&["--version"]).await.exits(0).stdout, expected);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn bash_completes_a_command_and_a_flag() {
    let script = run(&["completions", "bash"]).await.exits(0).stdout;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, script).unwrap();
    let complete = r#"source "$0"; COMP_WORDS=(mcp-outpost "$@"); COMP_CWORD=$#
        $(complete -p mcp-outpost | grep -o ' _mcp[^ ]*') mcp-outpost "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    for (words, expected) in [
        (&["doc"][..], "doctor\n"),
        (&["reload", "--dry"], "--dry-run\n"),
    ] {
        let mut bash = Command::new("bash");
        let ran = Ran::of(bash.args(["-c", complete]).arg(file.path()).args(words)).await;
        assert_eq!(ran.exits(0).stdout, expected);
    }
    run(&["completions", "cmd"]).await.exits(2).says("fish");
}

#[tokio::test]
async fn the_schema_takes_every_setting_of_the_reference_and_finds_mistakes() {
    let schema = run(&["config-schema"]).await.exits(0).json();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let check = |text: &str| {
        let document = json!(text.parse::<toml::Table>().unwrap());
        validator
            .validate(&document)
            .map_err(|error| error.to_string())
    };
    let uncommented = mcp_outpost::config::Source::EXAMPLE.lines().map(|line| {
        let setting = line.strip_prefix("# ").filter(|rest| {
            *rest == "[[events]]"
                || rest
                    .split_once(" = ")
                    .is_some_and(|(key, _)| !key.contains(' '))
        });
        setting.unwrap_or(line)
    });
    assert_eq!(check(&Vec::from_iter(uncommented).join("\n")), Ok(()));
    assert_eq!(check(TestApp::CATALOG), Ok(()));
    for mistake in [
        "[stor]",
        "store.retension = '7d'",
        "store.retention = 7",
        "log.level = 'loud'",
        "internal.tokens = [{ name = 'a', token_file = 'a', may = ['write'] }]",
        "sources.app.secrets_file = 'a'",
        "[[events]]\ndescription = 'It has no name.'",
        "[[events]]\nname = 'a'\naudience = 'everyone'",
        "[[events]]\nname = 'a'\narguments.b.match = 'like'",
    ] {
        assert!(check(mistake).is_err(), "{mistake}");
    }
    let retention = &schema["properties"]["store"]["properties"]["retention"];
    assert!(
        retention["description"]
            .as_str()
            .unwrap()
            .starts_with("How long events stay")
    );
}
