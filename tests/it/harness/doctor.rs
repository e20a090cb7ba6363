use super::{TestApp, Value, command, within_patience};

impl TestApp {
    /// The status and the detail of each finding of `doctor` under one check.
    pub async fn doctor_on(&self, check: &str) -> Vec<String> {
        let mut doctor = command(self.directory.path());
        doctor.args(["doctor", "--json"]).envs(self.environment());
        let output = within_patience("doctor", doctor.output()).await.unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let findings = report["checks"].as_array().unwrap().iter();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        findings
            .filter(|one| one["check"] == check)
            .map(|one| format!("{} {}", text(&one["status"]), text(&one["detail"])))
            .collect()
    }
}
