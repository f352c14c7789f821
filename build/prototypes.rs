//! Turns the headers of extra builtins into a table, from which clang declares only those that a program names.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::tool::{Result, run};

const HEADERS: [&str; 2] = ["runtime/intel.h", "runtime/overloads.h"];

/// Writes `prototypes.rs`: rows of a name, the conditions for it, and its forms as `xegen_llvm_glue::clang::Function` has them.
pub fn build(out: &Path) -> Result<()> {
    // The conditions must outlast the preprocessor, since they differ from one compilation to the next.
    let keep_condition = |line: &str| match line.split_once(' ').unwrap_or((line, "")) {
        ("#ifdef", name) => format!("when {name};\n"),
        ("#ifndef", name) => format!("when !{name};\n"),
        ("#endif", _) => "end;\n".to_owned(),
        _ => format!("{line}\n"),
    };
    let text = HEADERS.iter().map(fs::read_to_string).collect::<std::io::Result<String>>()?;
    let marked = out.join("prototypes.h");
    fs::write(&marked, text.lines().map(keep_condition).collect::<String>())?;
    let expanded = run(Command::new("clang-22").args(["-E", "-P", "-undef"]).arg(marked))?;

    let (mut conditions, mut rows) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for statement in expanded.split(';').map(str::trim).filter(|it| !it.is_empty()) {
        if let Some(name) = statement.strip_prefix("when ") {
            conditions.push(name);
        } else if statement == "end" {
            conditions.pop();
        } else {
            for (name, form) in forms(statement).ok_or_else(|| format!("cannot read the prototype `{statement}`"))? {
                rows.entry((name, conditions.clone())).or_default().push(form);
            }
        }
    }
    let mut table = String::from("&[\n");
    for ((name, conditions), forms) in rows {
        writeln!(table, "    ({name:?}, &{conditions:?}, {:?}),", forms.join(";"))?;
    }
    Ok(fs::write(out.join("prototypes.rs"), table + "]\n")?)
}

/// Reads `__attribute__((A)) RESULT NAME(TYPES), NAME(TYPES)`.
fn forms(statement: &str) -> Option<Vec<(&str, String)>> {
    let (attributes, rest) = statement.strip_prefix("__attribute__((")?.split_once("))")?;
    let (result, declarators) = rest.trim().split_once(' ')?;
    let form = |declarator| {
        let (name, parameters) = str::split_once(declarator, '(')?;
        let types = [result].into_iter().chain(parameters.split(','));
        let types: Vec<_> = types.map(|it| it.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        Some((name.trim_start_matches(',').trim(), format!("{attributes}:{}", types.join(","))))
    };
    declarators.split_terminator(')').map(form).collect()
}
