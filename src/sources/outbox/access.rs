//! Who may use the outbox's table. Whoever can write a row can publish to any tenant.

use anyhow::ensure;
use tokio_postgres::types::Type;

use super::table::Table;
use crate::config::TableName;
use crate::store::UNTRUSTED_ROLES;

/// A role that has a right on the table, directly or through another role.
pub struct Grantee {
    pub role: String,
    pub can_write: bool,
}

impl Grantee {
    pub fn is_untrusted(&self) -> bool {
        UNTRUSTED_ROLES.contains(&self.role.as_str())
    }
}

/// Takes away what `ALTER DEFAULT PRIVILEGES` has granted on the new table and its sequence.
pub(super) fn revocation(table: &TableName) -> String {
    let name = table.to_string().replace('\'', "''");
    let mut quote = String::from("$$");
    while name.contains(&quote) {
        quote.insert(1, '_');
    }
    format!(
        "DO {quote}
DECLARE
    outbox text := '{name}';
    revocation text;
BEGIN
    FOR revocation IN
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
        FROM pg_class, aclexplode(relacl)
        WHERE oid IN (outbox::regclass, pg_get_serial_sequence(outbox, 'seq')::regclass) AND grantee <> relowner
    LOOP
        EXECUTE revocation;
    END LOOP;
END {quote};
"
    )
}

/// The policies of the table `outbox` that apply to `role`.
fn policies_for(role: &str) -> String {
    format!(
        "SELECT FROM pg_policy WHERE polrelid = outbox.oid AND EXISTS (SELECT FROM unnest(polroles) AS listed \
         WHERE CASE WHEN listed = 0 THEN true WHEN {role} = 'public' THEN false ELSE pg_has_role({role}, listed, 'USAGE') END)"
    )
}

impl Table {
    /// Row security hides rows and skips deletes without an error, so only the catalog shows it.
    pub async fn check_row_security(&mut self) -> anyhow::Result<()> {
        let ours = policies_for("current_user") + " AND polcmd::text IN ('*', code)";
        let has_no_condition = "coalesce(pg_get_expr(polqual, polrelid), 'true') = 'true' \
            AND (code <> 'w' OR coalesce(pg_get_expr(polwithcheck, polrelid), 'true') = 'true')";
        let sql = format!(
            "SELECT command FROM pg_class AS outbox, \
                 (VALUES ('SELECT', 'r'), ('UPDATE', 'w'), ('DELETE', 'd')) AS needed(command, code) \
             WHERE outbox.oid = $1::regclass AND row_security_active(outbox.oid) \
             AND (NOT EXISTS ({ours} AND polpermissive AND polqual IS NOT NULL AND {has_no_condition}) \
                  OR EXISTS ({ours} AND NOT polpermissive AND NOT ({has_no_condition})))"
        );
        let name = self.name.to_string();
        let rows = self.session.query(&sql, &[(&name, Type::TEXT)]).await?;
        let commands = rows.iter().map(|row| row.try_get::<_, &str>(0));
        let commands = commands.collect::<Result<Vec<_>, _>>()?.join(", ");
        ensure!(
            commands.is_empty(),
            "row security keeps rows from our {commands}. Turn it off, or run: \
             CREATE POLICY drain ON {name} TO our_role USING (true)"
        );
        Ok(())
    }

    /// Without the roles that row security keeps from every row. `public` stands for all roles.
    pub async fn grantees(&mut self) -> anyhow::Result<Vec<Grantee>> {
        let policies = policies_for("role");
        let sql = format!(
            "SELECT role::text, has_any_column_privilege(role, outbox.oid, 'INSERT, UPDATE') \
             FROM pg_class AS outbox, (SELECT rolname, rolsuper OR rolbypassrls, oid FROM pg_roles WHERE rolname !~ '^pg_' \
                                       UNION ALL SELECT 'public', false, NULL) AS roles(role, bypasses, id) \
             WHERE outbox.oid = $1::regclass \
             AND (has_any_column_privilege(role, outbox.oid, 'SELECT, INSERT, UPDATE') OR has_table_privilege(role, outbox.oid, 'DELETE')) \
             AND (NOT relrowsecurity OR bypasses OR pg_has_role(id, relowner, 'USAGE') OR EXISTS ({policies} AND polpermissive)) \
             ORDER BY role"
        );
        let name = self.name.to_string();
        let rows = self.session.query(&sql, &[(&name, Type::TEXT)]).await?;
        let decode = |row: tokio_postgres::Row| {
            Ok(Grantee {
                role: row.try_get(0)?,
                can_write: row.try_get(1)?,
            })
        };
        rows.into_iter().map(decode).collect()
    }
}
