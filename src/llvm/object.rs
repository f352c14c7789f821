//! Programs that are parsed and not yet compiled, as bitcode, and their linking.

use itertools::Itertools;

use super::api::{Meta, Module};
use super::{Input, limits, load};
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Options, Switch};

/// Has a node for each object that went into a module, with its build options.
const OPTIONS: &str = "xegen.options";

/// Gives the bitcode and the warnings.
pub(crate) fn compile_object(input: &Input, options: &Options) -> Result<(Vec<u8>, Vec<Error>)> {
    let loaded = load::load(input, options)?;
    let module = &loaded.module;
    if module.named_metadata(OPTIONS).is_empty() {
        module.add_named_metadata(OPTIONS, module.node(options.lasting().map(|word| module.string(word))));
    }
    Ok((module.bitcode(), loaded.warnings))
}

/// `first` and each of `others` are what [`compile_object`] or this function gave.
pub(crate) fn link_objects(first: &Input, others: &[Input], options: &Options) -> Result<Vec<u8>> {
    let module = load::load(first, options)?.module;
    for other in others {
        module.merge(&other.read()?).map_err(|why| Error::new(ErrorKind::Input, format!("cannot link: {why}")))?;
    }
    limits::check_types(&module).map_err(|why| first.fault(&why))?;
    Ok(module.bitcode())
}

/// An option that allows other results holds only if every object has it.
pub(super) fn carried_options(module: &Module) -> Vec<&str> {
    let words = |node: Meta| node.items().into_iter().filter_map(Meta::text).collect::<Vec<_>>();
    let each: Vec<_> = module.named_metadata(OPTIONS).into_iter().map(words).collect();
    let holds = |word: &&str| !word.parse().is_ok_and(Switch::is_licence) || each.iter().all(|it| it.contains(word));
    each.iter().flatten().copied().unique().filter(holds).collect()
}
