//! Each rule's pattern at each of its typings, as JSON, from which tests make kernels that exercise it.

use serde_json::{Value, json};

use super::grammar::Number;
use super::model::Selection;
use super::pattern::{Form, Pattern};
use super::rule::Body;
use super::signature::Kind;
use super::types::{Instance, describe};

/// `[{rule, conditions: [{predicate, bindings, holds}], typings: [{platforms, pattern}]}]`. `rule` indexes `RULES`
/// and `platforms` lists indices of the first `count` platforms.
pub(crate) fn samples(selection: &Selection, count: usize) -> Value {
    let rules = selection.rules.iter().enumerate().filter(|(_, rule)| !matches!(rule.body, Body::Unsupported(_)));
    let samples = rules.map(|(index, rule)| {
        let conditions = rule.conditions.iter().map(|condition| {
            let predicate = &selection.declarations.signatures[condition.signature].name.text;
            json!({ "predicate": predicate, "bindings": condition.bindings, "holds": condition.holds })
        });
        let typings = rule.instances.iter().map(|(instance, platforms)| {
            let platforms: Vec<_> = (0..count).filter(|index| platforms >> index & 1 == 1).collect();
            json!({ "platforms": platforms, "pattern": pattern(selection, &rule.pattern, instance) })
        });
        json!({ "rule": index, "conditions": conditions.collect::<Value>(), "typings": typings.collect::<Value>() })
    });
    samples.collect()
}

/// `{type, binding, form, ...}`, where the form is `any`, `constant` (with a `range`, or null), `integer` (with its
/// 64 `bits`), `float` (with a double's `bits`) or `operation` (with `name`, `intrinsic`, `flags` and `operands`).
fn pattern(selection: &Selection, node: &Pattern, instance: &Instance) -> Value {
    let mut value = match &node.form {
        Form::Any => json!({ "form": "any" }),
        Form::Constant(range) => {
            json!({ "form": "constant", "range": range.map(|(low, high)| [low as i64, high as i64]) })
        }
        Form::Literal(Number::Integer(number)) => json!({ "form": "integer", "bits": *number as u64 }),
        Form::Literal(Number::Float(bits)) => json!({ "form": "float", "bits": bits }),
        Form::Operation { signature, flags, operands, .. } => {
            let signature = &selection.declarations.signatures[*signature];
            let operands: Value = operands.iter().map(|operand| pattern(selection, operand, instance)).collect();
            let (name, intrinsic) = (&signature.name.text, signature.kind == Kind::Intrinsic);
            json!({ "form": "operation", "name": name, "intrinsic": intrinsic, "flags": flags, "operands": operands })
        }
    };
    value["type"] = describe(instance[node.class]).into();
    value["binding"] = node.binding.into();
    value
}
