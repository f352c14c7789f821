//! Lets a vector that is loaded under a condition leave its arm whole. To copy its elements there, the thread would wait
//! for each such load before it sends the next.

use rustc_hash::{FxHashMap, FxHashSet};
use xegen_macros::pattern;

use crate::analysis::Predecessors;
use crate::ir::{Block, Edge, Function, Op, Type, Value};

/// Each vector is sought on every edge.
const MOST_EDGES: usize = 4;

/// An edge, as its block and its place in the terminator.
type Arrival = (Block, usize);

/// For a structured function. Leaves dead code.
pub(in crate::passes) fn form(function: &mut Function) {
    let (mut predecessors, mut bundled) = (None, FxHashSet::default());
    for block in function.blocks.ids().skip(1) {
        if function[block].parameters.len() < 2 {
            continue;
        }
        let sources = &predecessors.get_or_insert_with(|| Predecessors::of(function))[block];
        if sources.len() > MOST_EDGES || sources.iter().any(|&source| source >= block) {
            continue;
        }
        let edges_of = |&source: &Block| {
            function.successors(source).enumerate().filter(|it| it.1 == block).map(move |it| (source, it.0))
        };
        let mut arrivals: Vec<Arrival> = sources.iter().flat_map(edges_of).collect();
        arrivals.sort_unstable();
        arrivals.dedup();
        for &arrival in &arrivals {
            for (ty, places) in loaded_vectors(function, arrival) {
                let has_one = |&it: &Arrival| source_of(function, edge(function, it), ty, &places).is_some();
                let parameters = places.iter().map(|&place| function[block].parameters[place]);
                if parameters.clone().all(|it| !bundled.contains(&it)) && arrivals.iter().all(has_one) {
                    bundled.extend(parameters);
                    bundle(function, block, &arrivals, ty, &places);
                }
            }
        }
    }
    function.retain_parameters(|parameter| !bundled.contains(&parameter));
}

fn edge(function: &Function, (source, side): Arrival) -> &Edge {
    &function[source].terminator.edges[side]
}

/// The load that a value is an element of, in whichever type, and its index.
fn element(function: &Function, value: Value) -> Option<(Value, usize)> {
    let value = if function[value].op == Op::Bitcast { function.operand(value, 0) } else { value };
    let (vector, index) = pattern!(function, value, extract(vector, { index }))?;
    (function[vector].is_plain_load() && function[vector].ty.scalar.bytes() == 4).then_some((vector, index as usize))
}

/// For each load that an edge passes all of: its type, and the place of each element among the arguments.
fn loaded_vectors(function: &Function, arrival: Arrival) -> Vec<(Type, Vec<usize>)> {
    let (mut places, mut loads) = (FxHashMap::default(), Vec::new());
    for (place, &argument) in edge(function, arrival).arguments.iter().enumerate() {
        if let Some((load, index)) = element(function, argument)
            && places.insert((load, index), place).is_none()
            && index == 0
        {
            loads.push(load);
        }
    }
    let whole = |load: Value| {
        let ty = function[load].ty;
        Some((ty, (0..ty.count.into()).map(|index| places.get(&(load, index)).copied()).collect::<Option<_>>()?))
    };
    loads.into_iter().filter_map(whole).collect()
}

enum Source {
    Load(Value),
    Constants(Vec<u64>),
}

/// What gives some arguments of an edge with no more copies than each alone would take.
fn source_of(function: &Function, edge: &Edge, ty: Type, places: &[usize]) -> Option<Source> {
    let arguments = || places.iter().map(|&place| edge.arguments[place]);
    let Some((load, _)) = element(function, edge.arguments[places[0]]) else {
        return arguments().map(|it| function.constant_bits(it)).collect::<Option<_>>().map(Source::Constants);
    };
    let is_whole = arguments().enumerate().all(|(index, it)| element(function, it) == Some((load, index)));
    (is_whole && function[load].ty == ty).then_some(Source::Load(load))
}

/// Adds a parameter for the vector, and makes those at `places` its elements.
fn bundle(function: &mut Function, block: Block, arrivals: &[Arrival], ty: Type, places: &[usize]) {
    for &(source, side) in arrivals {
        let vector = match source_of(function, edge(function, (source, side)), ty, places).expect("each edge has one") {
            Source::Load(load) => load,
            Source::Constants(bits) => {
                let elements: Vec<_> = bits.into_iter().map(|it| function.constant(ty.element(), it)).collect();
                let vector = function.append(source, Op::Build, ty, &elements);
                function[vector].location = function[source].terminator.location;
                vector
            }
        };
        function[source].terminator.edges[side].arguments.push(vector);
    }
    let (vector, mut views) = (function.add_parameter(block, ty), Vec::new());
    for (index, &place) in places.iter().enumerate() {
        let (parameter, index) = (function[block].parameters[place], function.constant(Type::I32, index as u64));
        if function[parameter].ty == ty.element() {
            function.redefine(parameter, Op::Extract, &[vector, index]);
        } else {
            let element = *views.push_mut(function.create(Op::Extract, ty.element(), &[vector, index]));
            function.redefine(parameter, Op::Bitcast, &[element]);
        }
        views.push(parameter);
    }
    function[block].body.splice(..0, views);
}
