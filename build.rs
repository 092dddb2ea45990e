//! Makes mlua's Lua 5.1 behave as the one in Redis does, where no setting can, and spares the binary
//! a shared library.
//!
//! Two of Lua's files are taken from the `lua-src` crate, changed by a line each, and compiled
//! again. They are linked first, so the linker never needs mlua's own copies of them.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// A file, a text that is in it once, and what takes its place.
const CHANGES: [(&str, &str, &str); 2] = [
    // Lua hashes at most 32 bytes of a string, so long ones that differ in an id all collide.
    ("lstring.c", "step = (l>>5)+1;", "step = 1;"),
    // Lua refuses `[[` inside a long string or comment, for the sake of Lua 5.0's programs.
    ("llex.c", "#include \"lua.h\"", "#include \"lua.h\"\n#undef LUA_COMPAT_LSTR"),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    link_unwinder_statically()?;
    change_lua()
}

/// Loading `libgcc_s` is a twentieth of the time to launch. The archive fits only this machine's own
/// C library, so a build with another linker or for another target is left as it is.
fn link_unwinder_statically() -> Result<(), Box<dyn Error>> {
    let is_native = env::var("TARGET")? == env::var("HOST")? && env::var("RUSTC_LINKER").is_err();
    if !is_native || !env::var("TARGET")?.ends_with("linux-gnu") {
        return Ok(());
    }
    let mut compiler = Command::new("cc");
    let answer = String::from_utf8(compiler.arg("-print-file-name=libgcc_eh.a").output()?.stdout)?;
    let archive = answer.trim();
    if Path::new(archive).is_absolute() {
        for argument in ["-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"] {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
    Ok(())
}

fn change_lua() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let sources = find_lua_sources(&out.join("stock"))?;
    let mut build = cc::Build::new();
    for (name, old, new) in CHANGES {
        let text = fs::read_to_string(sources.join(name))?;
        if text.matches(old).count() != 1 {
            return Err(format!("Lua's {name} does not have `{old}` exactly once").into());
        }
        fs::write(out.join(name), text.replace(old, new))?;
        build.file(out.join(name));
    }
    // Optimized in a debug build too, which is what an embedded server usually is.
    build.include(sources).warnings(false).opt_level(2).link_lib_modifier("+whole-archive");
    Ok(build.try_compile("lockyard_lua")?)
}

/// `lua-src` compiles its sources but does not say where they are. The compiler does, if asked for
/// a make rule.
fn find_lua_sources(scratch: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let flags = format!("{} -MMD -MT lua", env::var("CFLAGS").unwrap_or_default());
    #[allow(unsafe_code)]
    // SAFETY: no other thread has been started.
    unsafe {
        env::set_var("CFLAGS", flags);
    }
    // An earlier build's rules could name a folder that has gone.
    _ = fs::remove_dir_all(scratch);
    let stock = lua_src::Build::new().out_dir(scratch).opt_level("0").try_build(lua_src::Lua51)?;
    for entry in fs::read_dir(stock.lib_dir())? {
        let path = entry?.path();
        if path.to_string_lossy().ends_with("lstring.d") {
            let rule = fs::read_to_string(path)?.replace("\\\n", "");
            let files = rule.strip_prefix("lua:").and_then(|files| files.split_once("/lstring.c"));
            let (folder, _) = files.ok_or("the compiler's make rule does not name lstring.c")?;
            let folder = folder.trim_start().replace("\\ ", " ").replace("\\#", "#");
            return Ok(folder.replace("$$", "$").into());
        }
    }
    Err("the C compiler wrote no make rule for -MMD".into())
}
