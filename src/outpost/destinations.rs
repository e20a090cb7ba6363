//! Tenants and their destinations.

use std::collections::BTreeMap;

use reqwest::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::client::found;
use super::{Operation, OutpostError, Requests};
use crate::protocol::{SUBSCRIPTION_HEADER, Tenant, ids};

/// Outpost cuts off any request but a publish here.
pub const REQUEST_BYTES: usize = 10 * 1024;

/// A destination as Outpost holds it. It has no `Debug`, because it carries secrets.
#[derive(Deserialize)]
pub struct Destination {
    pub id: String,
    #[serde(default)]
    pub filter: Value,
    #[serde(default)]
    pub credentials: Credentials,
    pub metadata: Option<BTreeMap<String, String>>,
    pub disabled_at: Option<String>,
}

/// A null would clear a field, so absent ones are left out.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Credentials {
    #[serde(default)]
    pub secret: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_secret: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_secret_invalid_at: Option<String>,
}

/// A destination as we want it.
pub struct DestinationSpec<'a> {
    pub tenant: &'a Tenant,
    pub id: &'a str,
    pub subscription_id: &'a str,
    pub topic: &'a str,
    pub url: &'a Url,
    pub filter: &'a Value,
    pub credentials: Credentials,
    pub metadata: Value,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Created {
    Yes,
    AlreadyExists,
    NoTenant,
    TenantFull,
}

impl DestinationSpec<'_> {
    fn body(&self) -> Value {
        json!({
            "type": "webhook",
            "topics": [self.topic],
            "filter": self.filter,
            "config": {
                "url": self.url,
                "custom_headers": json!({ SUBSCRIPTION_HEADER: self.subscription_id }).to_string(),
                // Before v1.6 Outpost caches the signer by id and config, and would keep the old secret.
                "secret_version": ids::random(),
            },
            "credentials": self.credentials,
            "metadata": self.metadata,
        })
    }
}

impl Requests<'_> {
    pub async fn put_tenant(
        self,
        tenant: &Tenant,
        principal: Option<&str>,
    ) -> Result<(), OutpostError> {
        let body = principal.map_or(
            json!({}),
            |principal| json!({ "metadata": { "mcp_principal": principal } }),
        );
        self.send::<IgnoredAny>(
            Operation::PutTenant,
            Method::PUT,
            self.url(&["tenants", tenant.as_str()]),
            &body,
        )
        .await
        .map(drop)
    }

    pub async fn delete_tenant(self, tenant: &Tenant) -> Result<(), OutpostError> {
        self.delete(
            Operation::DeleteTenant,
            self.url(&["tenants", tenant.as_str()]),
        )
        .await
    }

    pub async fn destinations(self, tenant: &Tenant) -> Result<Vec<Destination>, OutpostError> {
        let listed = self
            .get(
                Operation::ListDestinations,
                self.url(&["tenants", tenant.as_str(), "destinations"]),
            )
            .await;
        Ok(found(listed)?.unwrap_or_default())
    }

    pub async fn destination(
        self,
        tenant: &Tenant,
        id: &str,
    ) -> Result<Option<Destination>, OutpostError> {
        found(
            self.get(Operation::GetDestination, self.destination_url(tenant, id))
                .await,
        )
    }

    pub async fn create(self, spec: &DestinationSpec<'_>) -> Result<Created, OutpostError> {
        let mut body = spec.body();
        body["id"] = spec.id.into();
        let url = self.url(&["tenants", spec.tenant.as_str(), "destinations"]);
        // Outpost's errors have no codes, so its words are all there is to go by.
        match self
            .send::<IgnoredAny>(Operation::CreateDestination, Method::POST, url, &body)
            .await
        {
            Ok(_) => Ok(Created::Yes),
            Err(OutpostError::NotFound) => Ok(Created::NoTenant),
            Err(OutpostError::Refused { message, .. }) if message.contains("already exists") => {
                Ok(Created::AlreadyExists)
            }
            Err(OutpostError::Refused { message, .. })
                if message.contains("maximum number of destinations") =>
            {
                Ok(Created::TenantFull)
            }
            Err(error) => Err(error),
        }
    }

    /// Makes an existing destination what `spec` says, and enables it.
    pub async fn overwrite(
        self,
        spec: &DestinationSpec<'_>,
    ) -> Result<Option<Destination>, OutpostError> {
        let mut body = spec.body();
        body["disabled_at"] = Value::Null;
        self.patch(spec.tenant, spec.id, &body).await
    }

    pub async fn set_filter(
        self,
        tenant: &Tenant,
        id: &str,
        filter: &Value,
    ) -> Result<Option<Destination>, OutpostError> {
        self.patch(tenant, id, &json!({ "filter": filter })).await
    }

    pub async fn set_metadata(
        self,
        tenant: &Tenant,
        id: &str,
        metadata: &Value,
    ) -> Result<Option<Destination>, OutpostError> {
        self.patch(tenant, id, &json!({ "metadata": metadata }))
            .await
    }

    /// Also drops whatever Outpost has queued for it. One that is gone already counts as deleted.
    pub async fn delete_destination(self, tenant: &Tenant, id: &str) -> Result<(), OutpostError> {
        self.delete(
            Operation::DeleteDestination,
            self.destination_url(tenant, id),
        )
        .await
    }

    async fn patch(
        self,
        tenant: &Tenant,
        id: &str,
        body: &Value,
    ) -> Result<Option<Destination>, OutpostError> {
        found(
            self.send(
                Operation::PatchDestination,
                Method::PATCH,
                self.destination_url(tenant, id),
                body,
            )
            .await,
        )
    }

    fn destination_url(self, tenant: &Tenant, id: &str) -> Url {
        self.url(&["tenants", tenant.as_str(), "destinations", id])
    }
}
