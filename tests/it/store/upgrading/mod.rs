//! Stores that earlier releases wrote, seen only from outside, so that these tests outlast every migration.

macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $test() {
                super::$test(super::start(super::Database::Sqlite).await).await;
            })*
        }

        #[cfg(unix)]
        mod postgres {
            $(#[tokio::test]
            #[ignore = "needs Postgres"]
            async fn $test() {
                super::$test(super::start(super::Database::Postgres).await).await;
            })*
        }
    };
}

mod format_1;
mod format_7;
mod recording;
