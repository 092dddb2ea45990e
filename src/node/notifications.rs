//! Keyspace notifications: the channels that a change is published on, and what each is told.

use super::channels::Channels;
use crate::config::KeyspaceEvents;
use crate::store::Change;

pub fn publish(channels: &Channels, wanted: KeyspaceEvents, change: &Change<'_>) {
    if !wanted.intersects(change.event.class) {
        return;
    }
    let (key, event) = (change.key, change.event.name.as_bytes());
    let send = |kind, name, subject: &[&[u8]], message: &[&[u8]]| {
        if wanted.contains(kind) {
            let prefix = format!("__{name}@{}__:", change.db).into_bytes();
            channels.publish(&[prefix, subject.concat()].concat(), &message.concat());
        }
    };
    send(KeyspaceEvents::KEYSPACE, "keyspace", &[key], &[event]);
    send(KeyspaceEvents::KEYEVENT, "keyevent", &[event], &[key]);
    if change.fields.is_empty() || !wanted.intersects(KeyspaceEvents::SUBKEY_CHANNELS) {
        return;
    }
    let fields =
        change.fields.iter().map(|field| with_length(field)).collect::<Vec<_>>().join(&b',');
    send(KeyspaceEvents::SUBKEYSPACE, "subkeyspace", &[key], &[event, b"|", &fields]);
    send(KeyspaceEvents::SUBKEYEVENT, "subkeyevent", &[event], &[&with_length(key), b"|", &fields]);
    // A line end parts the key from the field.
    if !key.contains(&b'\n') {
        for field in change.fields {
            send(
                KeyspaceEvents::SUBKEYSPACE_ITEM,
                "subkeyspaceitem",
                &[key, b"\n", field],
                &[event],
            );
        }
    }
    send(KeyspaceEvents::SUBKEYSPACE_EVENT, "subkeyspaceevent", &[event, b"|", key], &[&fields]);
}

fn with_length(text: &[u8]) -> Vec<u8> {
    [format!("{}:", text.len()).as_bytes(), text].concat()
}
