//! `--tenant` and `--audience`: who may receive the drafted types.

use crate::catalog::{Audience, FieldPath, Rule, Shape};

#[derive(clap::Args)]
pub struct Decision {
    /// Give each event to the callers whose CLAIM has the value of its FIELD. A type that lacks the field stays undecided
    #[arg(long, value_name = "FIELD=CLAIM", value_parser = tenant_rule)]
    tenant: Option<Rule>,
    /// Give every type this audience [default: undecided, which admits only the developer]
    #[arg(long, value_name = "KIND", conflicts_with = "tenant")]
    audience: Option<Kind>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Anyone, with no token too if auth.anonymous is set
    Public,
    /// Any principal, of whatever organisation
    Authenticated,
    /// The principals that each publish names
    Listed,
    /// The developer alone
    Undecided,
}

impl Decision {
    pub fn audience_for(&self, payload: &Shape) -> Audience {
        match (&self.tenant, self.audience) {
            (Some(rule), _) if rule.check(payload).is_ok() => Audience::Rule(rule.clone()),
            (_, Some(Kind::Public)) => Audience::Public,
            (_, Some(Kind::Authenticated)) => Audience::Authenticated,
            (_, Some(Kind::Listed)) => Audience::Listed,
            (_, Some(Kind::Undecided) | None) => Audience::Undecided,
        }
    }

    pub fn tenant_claim(&self) -> Option<&str> {
        self.tenant.as_ref()?.claims().next()
    }

    pub fn tenant_field(&self) -> Option<FieldPath> {
        self.tenant.as_ref()?.fields().pop()
    }
}

fn tenant_rule(text: &str) -> Result<Rule, String> {
    let parts = text.split_once('=');
    let (field, claim) = parts
        .map(|(field, claim)| (field.trim(), claim.trim()))
        .filter(|(field, claim)| !field.is_empty() && !claim.is_empty())
        .ok_or(
            "write a field of the payload and a claim of your tokens, as in organizationId=org_id",
        )?;
    Ok(Rule::Shares {
        field: field.to_owned().try_into()?,
        claim: claim.to_owned(),
    })
}
