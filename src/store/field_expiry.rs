//! Ending the leases of a hash's fields.

use super::collection::Hash;
use super::keyspace::Keyspace;

impl Keyspace<'_> {
    /// Ends the field's lease as if it had run out, and says whether it had one.
    pub fn end_field_lease(&mut self, key: &[u8], field: &[u8]) -> bool {
        self.expire_fields(key, 1, |hash| Some((field.into(), hash.deadline_ms(field)??))) > 0
    }

    /// Ends up to `most` of the leases with deadlines up to `passed_ms`, and counts them.
    pub(super) fn expire_fields_until(&mut self, key: &[u8], passed_ms: i64, most: usize) -> usize {
        self.expire_fields(key, most, |hash| {
            let (field, deadline_ms) = hash.first_lease()?;
            (deadline_ms <= passed_ms).then(|| (field.into(), deadline_ms))
        })
    }

    #[cold]
    fn expire_fields(
        &mut self,
        key: &[u8],
        most: usize,
        next: impl Fn(&Hash) -> Option<(Box<[u8]>, i64)>,
    ) -> usize {
        let (observer, db, now_ms) = (self.observer, self.db, self.now.ms);
        // It is no client's doing, whichever came across it, and no use of the key.
        let client_id = self.client_id.take();
        let was_off = std::mem::replace(&mut self.stamping.is_off, true);
        let mut ended = Vec::new();
        if let Ok(Some(mut hash)) = self.edit::<Hash>(key) {
            while ended.len() < most
                && let Some((field, deadline_ms)) = next(&hash)
            {
                hash.remove(&field);
                if let Some(observer) = observer {
                    observer.expired(db, key, Some(&field), deadline_ms.min(now_ms));
                }
                ended.push(field);
            }
            hash.changed_fields("hexpired", &ended);
        }
        (self.client_id, self.stamping.is_off) = (client_id, was_off);
        let home = self.home(key);
        self.guards[home.guard].expired_fields += ended.len() as u64;
        ended.len()
    }
}
