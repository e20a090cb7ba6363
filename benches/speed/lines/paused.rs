//! What lanes cost while they only wait.

use std::time::Duration;

use super::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::orders::Orders;
use crate::rig::{Scale, crowd};

const ORDERS: Orders = Orders::among(1);
const IDLE_FOR: Duration = Duration::from_secs(30);

pub async fn measure(scale: Scale) -> Rows {
    let lanes = scale.of(10_000);
    let deployment = crowd::deploy(ORDERS, lanes).await?;
    crowd::suspend(&deployment, 0).await?;
    let server = deployment.start().await?;
    server.process.settle().await?;
    let idle = async {
        tokio::time::sleep(IDLE_FOR).await;
        Ok(())
    };
    let percent = 100.0 * server.process.cpu_seconds(idle).await? / IDLE_FOR.as_secs_f64();
    let behind = server.metric(r#"lanes_behind{reason="suspended"}"#).await?;
    anyhow::ensure!(behind == lanes, "{behind} lanes are behind, not {lanes}");
    let row = Row::new(
        format!("{lanes} suspended lanes, idle"),
        Figure(percent, "% of a core"),
    );
    Ok(vec![row.target(Target::AtMost(2.0))])
}
