//! Redis's glob patterns: `*`, `?`, `[a-z]`, `[^a]` and `\`. Libraries differ from it on unclosed
//! brackets and on bytes that are not UTF-8.

/// Takes at most `pattern.len() * text.len()` steps: only the latest `*` is ever retried.
pub fn matches(mut pattern: &[u8], mut text: &[u8]) -> bool {
    // In Redis, only a lone star matches nothing at all.
    if text.is_empty() {
        return matches!(pattern, b"" | b"*");
    }
    let mut retry: Option<(&[u8], &[u8])> = None;
    while let Some((&byte, text_rest)) = text.split_first() {
        if let [b'*', rest @ ..] = pattern {
            if rest.is_empty() {
                return true;
            }
            pattern = rest;
            retry = Some((rest, text_rest));
        } else if let Some(rest) = match_one(pattern, byte) {
            (pattern, text) = (rest, text_rest);
        } else if let Some((after_star, later)) = retry {
            (pattern, text) = (after_star, later);
            retry = later.get(1..).map(|later| (after_star, later));
        } else {
            return false;
        }
    }
    pattern.iter().all(|byte| *byte == b'*')
}

/// The rest of the pattern, if its first element matches `byte`.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (matched, rest) = match pattern {
        [] => return None,
        [b'?', rest @ ..] => (true, rest),
        [b'[', b'^', class @ ..] => {
            let (found, rest) = search_class(class, byte);
            (!found, rest)
        }
        [b'[', class @ ..] => search_class(class, byte),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte, rest),
    };
    matched.then_some(rest)
}

fn search_class(mut class: &[u8], byte: u8) -> (bool, &[u8]) {
    let mut found = false;
    loop {
        let (from, to, rest) = match class {
            [] => return (found, class),
            [b'\\', literal, rest @ ..] => (literal, literal, rest),
            [b']', rest @ ..] => return (found, rest),
            [from, b'-', to, rest @ ..] => (from, to, rest),
            [literal, rest @ ..] => (literal, literal, rest),
        };
        found |= (*from.min(to)..=*from.max(to)).contains(&byte);
        class = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn patterns_match_as_in_redis() {
        let cases = [
            ("lock:*", "lock:7", true),
            ("*:7", "lock:7", true),
            ("*o*k*", "lock", true),
            ("*ab", "aab", true),
            ("*ab", "aba", false),
            ("l?ck", "lck", false),
            ("l[a-p]ck", "lock", true),
            ("l[p-a]ck", "lock", true),
            ("l[^o]ck", "lock", false),
            (r"a\*", "a*", true),
            (r"a\*", "ab", false),
            ("a[bc", "ac", true),
            ("a[", "a[", false),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(matches(pattern.as_bytes(), text.as_bytes()), expected, "{pattern} {text}");
        }
    }

    #[test]
    fn many_stars_do_not_multiply_the_work() {
        assert!(!matches(("a*".repeat(100) + "b").as_bytes(), "a".repeat(1000).as_bytes()));
    }
}
