//! A row's syntax line as the tree that `COMMAND DOCS` gives, from which redis-cli makes its hints.

use std::iter::Peekable;

use crate::resp::Reply;

#[derive(Default)]
struct Argument<'a> {
    name: &'a str,
    kind: &'static str,
    token: Option<&'a str>,
    optional: bool,
    multiple: bool,
    children: Vec<Argument<'a>>,
}

pub fn write_arguments(syntax: &str, reply: &mut Reply) {
    let spaced = ["[", "]", "<", ">", "(", ")", "|"]
        .iter()
        .fold(syntax.to_owned(), |text, mark| text.replace(mark, &format!(" {mark} ")));
    write_all(&sequence(&mut spaced.split_whitespace().peekable()), reply);
}

fn sequence<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Vec<Argument<'a>> {
    let mut arguments = Vec::new();
    while let Some(word) = words.next_if(|word| !matches!(*word, "]" | ">" | ")" | "|")) {
        match word {
            "[" | "<" | "(" => arguments.push(Argument { optional: word == "[", ..group(words) }),
            "..." => {
                let repeated = merge(std::mem::take(&mut arguments));
                arguments.push(Argument { multiple: true, ..repeated });
            }
            _ if word.contains(char::is_lowercase) => {
                arguments.push(Argument { name: word, kind: "string", ..Argument::default() })
            }
            _ => arguments.push(Argument {
                name: word,
                kind: "pure-token",
                token: Some(word),
                ..Argument::default()
            }),
        }
    }
    arguments
}

/// The choices up to the closing bracket.
fn group<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Argument<'a> {
    let mut children = vec![merge(sequence(words))];
    while words.next() == Some("|") {
        children.push(merge(sequence(words)));
    }
    if children.len() == 1 {
        children.remove(0)
    } else {
        Argument { name: "choice", kind: "oneof", children, ..Argument::default() }
    }
}

fn merge(mut children: Vec<Argument<'_>>) -> Argument<'_> {
    if children.len() == 1 {
        children.remove(0)
    } else {
        Argument { name: "group", kind: "block", children, ..Argument::default() }
    }
}

fn write_all(arguments: &[Argument<'_>], reply: &mut Reply) {
    reply.array(arguments.len());
    for Argument { name, kind, token, optional, multiple, children } in arguments {
        let flags: Vec<_> = optional
            .then_some("optional")
            .into_iter()
            .chain(multiple.then_some("multiple"))
            .collect();
        let texts = [("name", Some(*name)), ("type", Some(*kind)), ("token", *token)];
        let texts: Vec<_> =
            texts.into_iter().filter_map(|(field, text)| Some([field, text?])).collect();
        reply.map(texts.len() + usize::from(!flags.is_empty()) + usize::from(!children.is_empty()));
        texts.iter().flatten().for_each(|text| reply.bulk(text));
        if !flags.is_empty() {
            reply.bulk("flags");
            reply.set(flags.len());
            flags.iter().for_each(|flag| reply.status(flag));
        }
        if !children.is_empty() {
            reply.bulk("arguments");
            write_all(children, reply);
        }
    }
}
