//! The checks of each source.

use std::time::Duration;

use super::finding::{Finding, Status};
use crate::catalog::{Audience, Catalog};
use crate::config::{
    OutboxSettings, Permitted, Settings, SourceSettings, TableName, WebhookSettings, reachable,
};
use crate::sources::outbox::{Grantee, Table};
use crate::words::counted;

const CHECK: &str = "source";
/// A server that runs takes a row within a second.
const LONG_WAIT: Duration = Duration::from_mins(1);
const MAX_ROLES_SHOWN: usize = 20;

pub async fn examine(settings: &Settings, catalog: &Catalog) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, source) in &settings.sources {
        let name = name.as_str();
        let (found, events) = match source {
            SourceSettings::Webhook(source) => {
                let finding = webhook(&url_of(name, settings), source, catalog);
                (vec![finding], Some(&source.events))
            }
            SourceSettings::Outbox(source) => (outbox(source).await, source.events.as_ref()),
        };
        let unused = events.and_then(|events| unused_globs(events, catalog));
        findings.extend(found.into_iter().chain(unused).map(|finding| Finding {
            detail: format!("{name}: {}", finding.detail),
            ..finding
        }));
    }
    findings
}

fn url_of(name: &str, settings: &Settings) -> String {
    let origin = match &settings.server.public_url {
        Some(url) => url.origin().ascii_serialization(),
        None => format!("http://{}", reachable(settings.server.listen)),
    };
    format!("{origin}/sources/{name}")
}

fn webhook(url: &str, source: &WebhookSettings, catalog: &Catalog) -> Finding {
    let types = Vec::from_iter(
        catalog
            .types()
            .filter(|one| source.events.covers(&one.name)),
    );
    let listed = types.iter().find(|one| one.audience == Audience::Listed);
    if types.is_empty() {
        return Status::Failed
            .of(
                CHECK,
                "its events match no event type, so it ignores every webhook",
            )
            .remedy("Declare the event types, or fix its events");
    }
    if let (Some(listed), None) = (listed, &source.principals) {
        let detail = format!(
            "{} is for listed principals, and it names none",
            listed.name
        );
        return Status::Failed
            .of(CHECK, detail)
            .remedy("Set its principals, such as \"{body.assignee.id}\"");
    }
    let detail = format!("takes {} at {url}", counted(types.len(), "event type"));
    match source.id {
        Some(_) => Status::Ok.of(CHECK, detail),
        None => Status::Warning
            .of(
                CHECK,
                detail + ", and delivers one twice that is sent twice",
            )
            .remedy("Set its id, such as \"{body.id}\""),
    }
}

fn unused_globs(events: &Permitted, catalog: &Catalog) -> Option<Finding> {
    let globs = events.0.iter();
    let unused = globs.filter(|glob| !catalog.types().any(|one| glob.matches(&one.name)));
    let unused = Vec::from_iter(unused.map(|glob| &*glob.source)).join(", ");
    (!unused.is_empty())
        .then(|| Status::Warning.of(CHECK, format!("no event type matches {unused}")))
}

async fn outbox(source: &OutboxSettings) -> Vec<Finding> {
    let place = format!("{} in {}", source.table, source.url);
    let look = async {
        let mut table = Table::new(source)?;
        let oldest = table.waiting(1).await?.pop().map(|row| row.age);
        // For no row, which shows the rights and changes nothing.
        table.delete(&[]).await?;
        table.refuse(&[]).await?;
        let (refused, grantees) = (table.count_refused().await?, table.grantees().await?);
        let finding = match table.check_row_security().await {
            Ok(()) => backlog(&place, oldest.unwrap_or_default(), refused),
            Err(error) => Status::Failed.of(CHECK, format!("{place}: {error:#}")),
        };
        anyhow::Ok(vec![finding, access(&source.table, &grantees)])
    };
    look.await.unwrap_or_else(|error| {
        vec![Status::Failed.of(CHECK, format!("{place}: {error:#}")).remedy(
            "Make the table with `mcp-outpost outbox-sql`, and grant SELECT, UPDATE and DELETE on it",
        )]
    })
}

fn backlog(place: &str, oldest: Duration, refused: usize) -> Finding {
    if oldest >= LONG_WAIT {
        let detail = format!("{place} has a row that has waited {} s", oldest.as_secs());
        let remedy = "Start the server, or read its log";
        return Status::Warning.of(CHECK, detail).remedy(remedy);
    }
    match refused {
        0 => Status::Ok.of(CHECK, format!("{place} can be drained")),
        _ => Status::Warning
            .of(
                CHECK,
                format!("{place} has {}", counted(refused, "refused row")),
            )
            .remedy("Read their error column. Fix the catalog and reload, fix the rows and set it to NULL, or delete them"),
    }
}

fn access(table: &TableName, grantees: &[Grantee]) -> Finding {
    let roles = |is_listed: fn(&Grantee) -> bool| {
        let listed = grantees.iter().filter(|one| is_listed(one));
        let mut roles = Vec::from_iter(listed.map(|one| one.role.as_str()));
        if roles.len() > MAX_ROLES_SHOWN {
            roles.splice(MAX_ROLES_SHOWN.., ["and more"]);
        }
        roles.join(", ")
    };
    let (writers, untrusted) = (roles(|one| one.can_write), roles(Grantee::is_untrusted));
    let detail =
        format!("these roles can write to {table}, and so publish to any tenant: {writers}");
    match untrusted.is_empty() {
        true => Status::Ok.of(CHECK, detail),
        false => Status::Failed
            .of(CHECK, format!("strangers can use the table as {untrusted}; {detail}"))
            .remedy(format!("Run REVOKE ALL ON {table} FROM {untrusted}, and from any role that they inherit from")),
    }
}
