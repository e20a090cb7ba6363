//! The environment, laid over the file.

use config::{Config, File, FileFormat};

use super::ConfigError;

const ENV_PREFIX: &str = "MCP_OUTPOST_";
const SECTIONS: [&str; 11] = [
    "server",
    "internal",
    "store",
    "outpost",
    "retries",
    "subscriptions",
    "callbacks",
    "auth",
    "limits",
    "log",
    "sources",
];

/// The settings that `is_wanted` accepts by their section's name, not yet typed.
pub fn layered(
    table: &toml::Table,
    environment: impl IntoIterator<Item = (String, String)>,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<config::Value, ConfigError> {
    let mut table = table.clone();
    table.retain(|section, _| is_wanted(section));
    let mut overrides = Vec::new();
    for (variable, value) in environment {
        let name = variable.strip_prefix(ENV_PREFIX).unwrap_or_default();
        let section = name.split('_').next().unwrap_or_default().to_lowercase();
        if !is_wanted(&section) || is_service_link(&variable, &value) {
            continue;
        }
        if let Some(key) = setting_named_by(&variable)? {
            remove_twin(&mut table, &key);
            overrides.push((key, value));
        }
    }
    let mut layers =
        Config::builder().add_source(File::from_str(&table.to_string(), FileFormat::Toml));
    for (key, value) in overrides {
        layers = match value.trim().parse() {
            Ok(value @ (toml::Value::Array(_) | toml::Value::Table(_))) => layers.add_source(
                File::from_str(&format!("{key} = {value}"), FileFormat::Toml),
            ),
            _ => layers.set_override(key, value.trim())?,
        };
    }
    Ok(layers.build()?.cache)
}

/// The variable that sets `key`. An entry of a list has none.
pub fn variable_of(key: &str) -> Option<String> {
    let variable = format!("{ENV_PREFIX}{}", key.replace('.', "__")).to_uppercase();
    (!key.contains('[')).then_some(variable)
}

/// `KEY` and `KEY_file` are one setting, so either in the environment overrides both in the file.
fn remove_twin(table: &mut toml::Table, key: &str) {
    let Some((parents, name)) = key.rsplit_once('.') else {
        return;
    };
    let twin = name
        .strip_suffix("_file")
        .map_or_else(|| format!("{name}_file"), str::to_owned);
    let mut steps = parents.split('.');
    if let Some(parent) = steps.try_fold(table, |table, step| table.get_mut(step)?.as_table_mut()) {
        parent.remove(&twin);
    }
}

/// What Kubernetes sets for each Service, whose name may be `mcp-outpost-internal`. No setting is named so.
fn is_service_link(variable: &str, value: &str) -> bool {
    let is_protocol = |word: &str| matches!(&*word.to_lowercase(), "tcp" | "udp" | "sctp");
    let words: Vec<_> = variable.split('_').collect();
    let is_address = value
        .split_once("://")
        .is_some_and(|(scheme, _)| is_protocol(scheme));
    (variable.ends_with("_PORT") && is_address)
        || words
            .windows(2)
            .any(|pair| matches!(pair, ["SERVICE", "HOST" | "PORT"]))
        || words.windows(3).any(|three| {
            three[0] == "PORT" && three[1].parse::<u16>().is_ok() && is_protocol(three[2])
        })
}

/// `MCP_OUTPOST_OUTPOST__API_KEY` names `outpost.api_key`. One that starts with no section is not ours.
fn setting_named_by(variable: &str) -> Result<Option<String>, ConfigError> {
    let Some(name) = variable.strip_prefix(ENV_PREFIX).map(str::to_lowercase) else {
        return Ok(None);
    };
    if name.contains("__") {
        return Ok(Some(name.replace("__", ".")));
    }
    match name.split_once('_') {
        Some((section, key)) if SECTIONS.contains(&section) => {
            let meant = format!("{ENV_PREFIX}{section}__{key}").to_uppercase();
            Err(ConfigError(format!(
                "{variable} needs two underscores after the section: {meant}"
            )))
        }
        _ => Ok(None),
    }
}
