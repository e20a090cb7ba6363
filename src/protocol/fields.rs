//! A payload's fields, each parsed on first use. A condition reads a field or two, and many events meet none.

use std::any::Any;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use serde_json::value::RawValue;

use super::json;

#[derive(Clone, Debug, Default)]
pub struct Fields {
    members: OnceLock<HashMap<String, Field>>,
    memos: OnceLock<Box<Memo>>,
}

/// Something that was worked out from the values at a path. They form a list that only grows, and so needs no lock.
#[derive(Clone, Debug)]
struct Memo {
    path: Arc<[String]>,
    value: Arc<dyn Any + Send + Sync>,
    next: OnceLock<Box<Memo>>,
}

#[derive(Clone, Debug)]
struct Field {
    span: Range<usize>,
    value: OnceLock<Option<Value>>,
}

impl Fields {
    /// `payload` must be the same at every call.
    pub(super) fn get(&self, payload: &str, name: &str) -> Option<&Value> {
        let Field { span, value } = self.members.get_or_init(|| locate(payload)).get(name)?;
        let parse = || serde_json::from_str(payload.get(span.clone())?).ok();
        value.get_or_init(parse).as_ref()
    }

    /// Calls `make` once for each path and type. `make` may read fields, but must not call this.
    pub fn memo<T: Any + Send + Sync>(&self, path: &Arc<[String]>, make: impl Fn() -> T) -> &T {
        let mut slot = &self.memos;
        loop {
            let memo = slot.get_or_init(|| {
                Box::new(Memo {
                    path: path.clone(),
                    value: Arc::new(make()),
                    next: OnceLock::new(),
                })
            });
            match memo.value.downcast_ref() {
                Some(value) if memo.path == *path => return value,
                _ => slot = &memo.next,
            }
        }
    }
}

fn locate(payload: &str) -> HashMap<String, Field> {
    let members: HashMap<String, &RawValue> = serde_json::from_str(payload).unwrap_or_default();
    let field = |raw| Field {
        span: json::span(payload, raw),
        value: OnceLock::new(),
    };
    members
        .into_iter()
        .map(|(name, raw)| (name, field(raw)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_memo_is_made_once_for_each_path_and_type() {
        let (fields, made) = (Fields::default(), std::cell::Cell::new(0_u8));
        let next = || made.replace(made.get() + 1);
        let path = |name: &str| Arc::from([name.to_owned()]);
        for _ in 0..3 {
            assert_eq!(*fields.memo(&path("a"), next), 0);
            assert_eq!(*fields.memo(&path("b"), next), 1);
            assert_eq!(*fields.memo(&path("a"), || u32::from(next())), 2);
        }
        assert_eq!(made.get(), 3);
    }

    #[test]
    fn a_field_reads_as_in_the_parsed_payload() {
        let payload = r#"{"k":1,"é":{"a":[1.50,"}"]},"\u006b":"last","none":null}"#;
        let (fields, whole) = (Fields::default(), payload.parse::<Value>().unwrap());
        for name in ["k", "é", "none", "a", "k"] {
            assert_eq!(fields.get(payload, name), whole.get(name), "{name}");
        }
    }
}
