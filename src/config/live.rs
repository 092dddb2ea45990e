//! Reading and changing the settings of a running node, as `CONFIG GET` and `CONFIG SET` do.

use bstr::ByteSlice;
use indexmap::IndexMap;

use super::directive::{Access, Directive};
use super::settings::Config;
use crate::glob;

fn find(name: &[u8]) -> Option<&'static Directive> {
    Directive::find(name).filter(|directive| directive.access != Access::FileOnly)
}

fn failure(name: &[u8], reason: &str) -> Vec<u8> {
    let start = b"ERR CONFIG SET failed (possibly related to argument '";
    [start, name, b"') - ", reason.as_bytes()].concat()
}

impl Config {
    /// Names and values. A name that was given in full comes back in the case that it was given in.
    pub fn matching<'a>(&self, patterns: &[&'a [u8]]) -> Vec<(&'a [u8], Vec<u8>)> {
        let mut found = IndexMap::new();
        let mut add = |name: &'a [u8], directive: &Directive| {
            found.entry(name.to_ascii_lowercase()).or_insert_with(|| (name, directive.print(self)));
        };
        for &pattern in patterns {
            if pattern.find_byteset(b"*?[").is_none() {
                find(pattern).into_iter().for_each(|directive| add(pattern, directive));
                continue;
            }
            let pattern = pattern.to_ascii_lowercase();
            let listed =
                |row: &&Directive| !matches!(row.access, Access::FileOnly | Access::Hidden);
            for directive in Directive::all().filter(listed) {
                (directive.names().map(str::as_bytes))
                    .filter(|name| glob::matches(&pattern, name))
                    .for_each(|name| add(name, directive));
            }
        }
        found.into_values().collect()
    }

    /// These settings with every name set to its value, or else the error to answer.
    pub fn changed(&self, pairs: &[[&[u8]; 2]]) -> Result<Self, Vec<u8>> {
        let mut directives = Vec::new();
        for (index, &[name, _]) in pairs.iter().enumerate() {
            let unknown = b"ERR Unknown option or number of arguments for CONFIG SET - '";
            let directive = find(name).ok_or_else(|| [unknown, name, b"'"].concat())?;
            if directive.access == Access::AtStart {
                return Err(failure(name, "can't set immutable config"));
            }
            if directive.access == Access::Protected && self.protects_configs() {
                return Err(failure(name, "can't set protected config"));
            }
            if pairs[..index].iter().any(|[earlier, _]| earlier.eq_ignore_ascii_case(name)) {
                return Err(failure(name, "duplicate parameter"));
            }
            directives.push(directive);
        }
        let mut changed = self.clone();
        for (directive, [name, value]) in directives.into_iter().zip(pairs) {
            let refuse = |reason: &str| failure(&name.to_ascii_lowercase(), reason);
            directive.apply(&mut changed, &[value]).map_err(|reason| refuse(&reason))?;
            if directive.access == Access::Unchanged
                && directive.print(&changed) != directive.print(self)
            {
                return Err(refuse("changing it is not supported while lockyard runs"));
            }
        }
        Ok(changed)
    }

    fn protects_configs(&self) -> bool {
        self.remembered.get("enable-protected-configs").is_none_or(|value| value == b"no")
    }
}
