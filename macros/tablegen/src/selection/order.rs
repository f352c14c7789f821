//! Which of two matching rules wins: the higher priority, else the more specific. Anything else is a mistake.

use super::rule::Lowering;
use crate::diagnostic::{Diagnostic, Diagnostics};

/// Sorts `rules` by operation and phase, and winners first.
pub(super) fn arrange(rules: &mut [Lowering], diagnostics: &mut Diagnostics) {
    rules.sort_by_key(|rule| (rule.operation, rule.phase, -rule.priority));
    for group in rules.chunk_by_mut(|a, b| (a.operation, a.phase, a.priority) == (b.operation, b.phase, b.priority)) {
        let mut beaten_by = vec![Vec::new(); group.len()];
        for (later, a) in group.iter().enumerate() {
            for (earlier, b) in group[..later].iter().enumerate().filter(|(_, b)| overlap(a, b)) {
                if beats(a, b) {
                    beaten_by[earlier].push(later);
                } else if beats(b, a) {
                    beaten_by[later].push(earlier);
                } else {
                    let error =
                        Diagnostic::new(a.span, "two rules overlap at one priority, and neither is more specific");
                    let help = format!("give `{}` or `{}` a `priority`", a.head, b.head);
                    diagnostics.push(error.label(b.span, "this rule matches some of the same values").help(help));
                }
            }
        }
        let mut places: Vec<_> = (0..group.len()).collect();
        for first in 0..group.len() {
            let rest = &places[first..];
            let is_unbeaten = |rule: &usize| !beaten_by[*rule].iter().any(|other| rest.contains(other));
            let next = first + rest.iter().position(is_unbeaten).unwrap_or(0);
            group[first..=next].rotate_right(1);
            places[first..=next].rotate_right(1);
        }
    }
    for group in rules.chunk_by(|a, b| a.operation == b.operation) {
        for (index, rule) in group.iter().enumerate() {
            if let Some(shadow) = shadow(rule, &group[..index]) {
                let error = Diagnostic::new(rule.span, format!("this rule can never fire for {}", rule.result_types()));
                diagnostics.push(error.label(shadow.span, "this one takes all that it matches"));
            }
        }
    }
}

fn overlap(a: &Lowering, b: &Lowering) -> bool {
    a.candidates.iter().any(|a| b.candidates.iter().any(|b| a.overlaps(b)))
}

fn tests_more(a: &Lowering, b: &Lowering) -> bool {
    a.candidates.iter().all(|a| b.candidates.iter().any(|b| a.implies(b)))
}

fn applies_less(a: &Lowering, b: &Lowering) -> bool {
    a.candidates.iter().all(|own| {
        let wider = |other: &&_| own.implies(other);
        let covers =
            |instance| b.candidates.iter().filter(wider).filter(move |other| own.types_within(instance, other));
        a.instances
            .iter()
            .all(|(instance, platforms)| platforms & !covers(instance).fold(0, |all, other| all | other.platforms) == 0)
    })
}

/// Whether `a` demands more of a value than `b`, or the same of fewer types or platforms.
fn beats(a: &Lowering, b: &Lowering) -> bool {
    tests_more(a, b) && (!tests_more(b, a) || applies_less(a, b) && !applies_less(b, a))
}

/// One of the `earlier` rules, if between them they leave nothing to `rule`.
fn shadow<'a>(rule: &Lowering, earlier: &'a [Lowering]) -> Option<&'a Lowering> {
    let own = rule.candidates.first()?;
    let mut last = None;
    for (instance, platforms) in &rule.instances {
        let mut left = *platforms;
        for other in earlier {
            for candidate in other.candidates.iter().filter(|it| own.implies(it) && own.types_within(instance, it)) {
                left &= !candidate.platforms;
                last = Some(other);
            }
        }
        if left != 0 {
            return None;
        }
    }
    last
}
