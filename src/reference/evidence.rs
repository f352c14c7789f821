//! What the tests show of each intrinsic, and the page that lists them all.

use strum::VariantArray;

use crate::tables::{Intrinsic, Lowering, Platform, Signature};

const INSTRUCTIONS: &str = include_str!("../../intrinsics-defs/instructions.txt");
/// `tools/evidence` writes it from what the tests have run.
const OBSERVED: &str = include_str!("../../intrinsics-defs/observed.txt");

/// The strongest first.
const KINDS: [(&str, &str); 4] = [
    ("values", "A test runs it on the simulator and compares its results with values that are computed elsewhere."),
    ("compiler", "A test runs it beside the code of Intel's compiler, and compares their values and their messages."),
    ("source", "A test compares the fields of its message, or its relocations, with what IGC's source gives."),
    ("finalized", "No test compares what it does."),
];

/// Each line's texts, and its patterns.
fn lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    INSTRUCTIONS.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(": "))
}

/// A `*` stands for any text.
pub fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => {
            name.strip_prefix(start).is_some_and(|rest| (0..=rest.len()).any(|at| fits(end, &rest[at..])))
        }
        None => pattern == name,
    }
}

impl Signature {
    /// Nothing without a lowering.
    pub(crate) fn evidence(&self) -> Option<&'static str> {
        let kinds =
            OBSERVED.lines().find_map(|line| line.strip_prefix(self.name)?.strip_prefix(' ')).unwrap_or_default();
        let strongest = KINDS.into_iter().map(|it| it.0).find(|kind| kinds.contains(kind));
        self.lowering.map(|_| strongest.unwrap_or("finalized"))
    }

    /// The vISA of its example has one of these.
    pub(crate) fn instructions(&self) -> Vec<&'static str> {
        let line = lines().find(|(_, patterns)| patterns.split(' ').any(|pattern| fits(pattern, self.name)));
        self.lowering.and(line).map_or_else(Vec::new, |(texts, _)| texts.split(' ').collect())
    }
}

pub(super) fn page() -> String {
    let mut signatures: Vec<_> = Intrinsic::VARIANTS.iter().map(|intrinsic| intrinsic.signature()).collect();
    signatures.sort_by_key(|signature| signature.name.to_lowercase());
    let (lowered, others): (Vec<_>, Vec<_>) =
        signatures.into_iter().partition(|signature| signature.lowering.is_some());
    let row = |signature: &&Signature| {
        let platforms: Vec<_> =
            Platform::all().filter(|it| it.is_among(signature.platforms)).map(Platform::name).collect();
        let platforms = if platforms.len() == Platform::all().count() { "all".to_owned() } else { platforms.join(" ") };
        let lowering = match signature.lowering {
            _ if signature.is_marker() => "marker",
            Some(Lowering::Rule) => "rule",
            _ => "emitter",
        };
        let (name, evidence) = (signature.name, signature.evidence().unwrap_or_default());
        format!(
            "| `{name}` | {lowering} | {platforms} | {evidence} | {} |\n",
            signature.docs.replace('\n', " ").replace('|', "\\|")
        )
    };
    let kind = |(kind, meaning): &(&str, &str)| {
        let count = lowered.iter().filter(|signature| signature.evidence() == Some(kind)).count();
        format!("| {kind} | {count} | {meaning} |\n")
    };
    format!(
        "# Intrinsics\n\n`xegen reference -o docs/reference` writes this page from `intrinsics-defs/`. \
         [GenISA intrinsics](../intrinsics.md) explains it.\n\n\
         Intel's finalizer accepts the example of each lowered intrinsic on each of its platforms. Beyond that:\n\n\
         | Evidence | Intrinsics | Meaning |\n|---|--:|---|\n{}\n## Lowered\n\n\
         | Intrinsic | Lowering | Platforms | Evidence | Meaning |\n|---|---|---|---|---|\n{}\n## Not lowered\n\n{}\n",
        KINDS.iter().map(kind).collect::<String>(),
        lowered.iter().map(row).collect::<String>(),
        others.iter().map(|signature| format!("`{}`", signature.name)).collect::<Vec<_>>().join(",\n"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_about_lowered_intrinsics() {
        let lowered =
            Intrinsic::VARIANTS.iter().map(|intrinsic| intrinsic.signature()).filter(|it| it.lowering.is_some());
        for (_, patterns) in lines() {
            for pattern in patterns.split(' ') {
                assert!(lowered.clone().any(|signature| fits(pattern, signature.name)), "`{pattern}` fits nothing");
            }
        }
    }
}
