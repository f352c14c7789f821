//! Compiles `runtime/` and the math that it takes from libclc to bitcode, and indexes it by signature.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::signature::{Parameter, Signature};
use crate::tool::{Result, run};

/// Of libclc's builds, this one uses no target intrinsic and numbers all but constant memory as SPIR does.
const LIBCLC: &str = "/usr/lib/clc/nvptx64--.bc";
/// Starts the name of a function of libclc that a source both replaces and calls.
const WRAPPED: &str = "__libclc_";
/// A program pays for reading the names and the tables of all that shares a module with a function that it calls.
const FUNCTIONS_IN_A_MODULE: usize = 20;
const INDEX: &str = "runtime.rs";

pub fn build() -> Result<()> {
    println!("cargo::rerun-if-changed=runtime");
    println!("cargo::rerun-if-env-changed=XEGEN_LIBCLC");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let libclc = env::var_os("XEGEN_LIBCLC").map_or_else(|| LIBCLC.into(), PathBuf::from);
    let mut files = fs::read_dir("runtime")?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();

    // An edit to a definition runs this script again, and should not wait for the library.
    let mut hasher = DefaultHasher::new();
    let scripts = [include_str!("runtime.rs"), include_str!("prototypes.rs"), include_str!("../src/llvm/signature.rs")];
    (scripts, &libclc).hash(&mut hasher);
    files.iter().try_for_each(|file| fs::read(file).map(|bytes| bytes.hash(&mut hasher)))?;
    let stamp = format!("// {:x}\n", hasher.finish());
    if fs::read_to_string(out.join(INDEX)).is_ok_and(|index| index.starts_with(&stamp)) {
        return Ok(());
    }

    crate::prototypes::build(&out)?;
    let mut library = Library { out, modules: Vec::new(), functions: BTreeMap::new() };
    for file in files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "cl")) {
        library.add_source(file)?;
    }
    library.add_libclc(&libclc)?;
    Ok(fs::write(library.out.join(INDEX), stamp + &library.index()?)?)
}

/// Fails on a row of the definitions that calls a builtin which the library must have and lacks.
pub fn check_calls() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let (index, calls) = (fs::read_to_string(out.join(INDEX))?, fs::read_to_string(out.join("library_calls.txt"))?);
    let mut calls = calls.lines().filter_map(|line| line.split_once(' '));
    match calls.find(|(name, _)| !index.contains(&format!("(\"{name}("))) {
        Some((name, place)) => Err(format!("unknown builtin `{name}`\n --> {place}").into()),
        None => Ok(()),
    }
}

fn exported(bitcode: &Path) -> Result<Vec<(Signature, String)>> {
    let symbols = run(Command::new("llvm-nm-22").args(["--defined-only", "--extern-only", "-j"]).arg(bitcode))?;
    Ok(symbols.lines().filter_map(|symbol| Some((Signature::demangle(symbol)?, symbol.to_owned()))).collect())
}

/// The command that drops all but some functions and what they need.
fn keeping(symbols: &[String]) -> Command {
    let mut command = Command::new("opt-22");
    command.args(["-passes=internalize,globaldce", &format!("-internalize-public-api-list={}", symbols.join(","))]);
    command
}

struct Library {
    out: PathBuf,
    modules: Vec<PathBuf>,
    /// By signature: the symbol, and its module.
    functions: BTreeMap<String, (String, usize)>,
}

impl Library {
    fn add_source(&mut self, file: &Path) -> Result<()> {
        let options = "-S -emit-llvm -target spir64 -cl-std=CL3.0 -O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops \
                       -fno-builtin -fno-ident -Wall -Werror -Wno-unused-function -Wno-parentheses -o -";
        let text = run(Command::new("clang-22").args(options.split_whitespace()).arg(file))?;
        // Each call that stays convergent becomes so again when it is resolved.
        self.add(&text.replace(" convergent", ""), FUNCTIONS_IN_A_MODULE)
    }

    /// Adds the scalar functions that `runtime/libclc.txt` names and no source defines. Most have tables, so each is a module.
    fn add_libclc(&mut self, libclc: &Path) -> Result<()> {
        let names = fs::read_to_string("runtime/libclc.txt")?;
        let names: Vec<&str> = names.split_whitespace().collect();
        let is_wrapped = |signature: &Signature| names.contains(&&*format!("{WRAPPED}{}", signature.name));
        let available = exported(libclc)?;
        for bits in [32, 64] {
            let is_wanted = |signature: &Signature| {
                let is_plain =
                    |parameter: &Parameter| parameter.lanes() == 1 && parameter.space().is_none_or(|space| space == 0);
                (is_wrapped(signature)
                    || names.contains(&&*signature.name) && !self.functions.contains_key(&signature.to_string()))
                    && signature.parameters[0].float_bits() == Some(bits)
                    && signature.parameters.iter().all(is_plain)
            };
            let symbols: Vec<_> = available
                .iter()
                .filter(|(signature, _)| is_wanted(signature))
                .map(|(_, symbol)| symbol.clone())
                .collect();
            let text = run(keeping(&symbols).arg("-S").arg(libclc))?;
            let portable = text.lines().filter(|line| {
                !line.starts_with("target ") && !line.starts_with("!llvm.") && !line.starts_with("!nvvm")
            });
            let text = portable.collect::<Vec<_>>().join("\n");
            self.add(
                &text
                    .replace("addrspace(4)", "addrspace(2)")
                    .replace(" convergent", "")
                    .replace("\"target-features\"", "\"origin\""),
                1,
            )?;
        }
        Ok(())
    }

    /// Adds the functions that `text` exports, so many to a module. Each module has its own copy of what they need.
    fn add(&mut self, text: &str, together: usize) -> Result<()> {
        let first = self.modules.len();
        let (source, mut renamed, mut exports) = (self.out.join("runtime.ll"), text.to_owned(), Vec::new());
        let definitions = text.lines().filter(|line| line.starts_with("define ") && !line.contains(" internal "));
        for symbol in definitions.filter_map(|line| line.split(['@', '(']).find(|word| word.starts_with("_Z"))) {
            // A prefix keeps the function apart from the builtin that it defines, whose handles have other types.
            let mut signature =
                Signature::demangle(symbol).ok_or_else(|| format!("cannot read the symbol {symbol}"))?;
            if self.functions.contains_key(&signature.to_string()) {
                signature.name.insert_str(0, WRAPPED);
            }
            let private = format!("xegen{first}.{symbol}");
            renamed = renamed.replace(&format!("@{symbol}("), &format!("@{private}("));
            self.functions.insert(signature.to_string(), (private.clone(), first + exports.len() / together));
            exports.push(private);
        }
        fs::write(&source, renamed)?;
        for symbols in exports.chunks(together) {
            let bitcode = self.out.join(format!("runtime{}.bc", self.modules.len()));
            run(keeping(symbols).arg(&source).arg("-o").arg(&bitcode))?;
            self.modules.push(bitcode);
        }
        Ok(())
    }

    fn index(&self) -> Result<String> {
        let mut text = String::from("static MODULES: &[&[u8]] = &[\n");
        self.modules.iter().try_for_each(|module| writeln!(text, "    include_bytes!({module:?}),"))?;
        text += "];\n\nstatic FUNCTIONS: &[(&str, &str, usize)] = &[\n";
        for (signature, (symbol, module)) in &self.functions {
            writeln!(text, "    ({signature:?}, {symbol:?}, {module}),")?;
        }
        Ok(text + "];\n")
    }
}
