//! The words of a name, however it is cased: `htmlURL`, `html_url` and `Html-Url` are the same two.

#[derive(Clone, Default, PartialEq)]
pub struct Words(pub Vec<String>);

impl Words {
    pub fn of(name: &str) -> Self {
        let (mut spaced, mut previous) = (String::new(), ' ');
        for letter in name.chars() {
            if letter.is_uppercase() && (previous.is_lowercase() || previous.is_numeric()) {
                spaced.push(' ');
            }
            spaced.extend(letter.to_lowercase());
            previous = letter;
        }
        let words = spaced
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty());
        Self(words.map(singular).collect())
    }

    /// Each of these takes a list of words, separated by spaces.
    pub fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_among(word, list))
    }

    pub fn ends_with(&self, list: &str) -> bool {
        self.0.last().is_some_and(|word| is_among(word, list))
    }

    /// In the list, a name of several words is written with `_`.
    pub fn is(&self, list: &str) -> bool {
        is_among(&self.0.join("_"), list)
    }

    /// A key such as `data`, which says nothing of what it holds.
    pub fn only_wraps(&self) -> bool {
        self.is(
            "data object payload attribute property field detail resource event body node record embedded",
        )
    }

    /// Whether one of them shares its stem with a verb: `assignee` with `unassigned`.
    pub fn shares_stem_with(&self, verbs: &Self) -> bool {
        let stem = |word: &String| String::from_iter(word.chars().take(6));
        let mut stems = self.0.iter().filter(|word| word.len() > 3).map(stem);
        stems.any(|stem| verbs.0.iter().any(|verb| verb.contains(&stem)))
    }

    /// Whether the event's name speaks of this: `label` in `issues.labeled`.
    pub fn is_named_in(&self, event: &Self) -> bool {
        let is_in_event = |word: &String| {
            event
                .0
                .iter()
                .any(|other| other == word || (word.len() > 3 && other.starts_with(word)))
        };
        self.0.last().is_some_and(is_in_event)
    }
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn singular(word: &str) -> String {
    match (word.strip_suffix("ies"), word.strip_suffix('s')) {
        (Some(stem), _) => format!("{stem}y"),
        (_, Some(stem)) if stem.ends_with("sse") => stem.trim_end_matches('e').into(),
        (_, Some(stem))
            if stem.contains(['a', 'e', 'i', 'o', 'u', 'y'])
                && stem.len() > 1
                && !stem.ends_with(['s', 'u']) =>
        {
            stem.into()
        }
        _ => word.into(),
    }
}
