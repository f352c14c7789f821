//! The stretches of code in which a variable has a place.

use std::ops::Range;

use gimli::write::{Location, LocationList};
use itertools::Itertools;

use super::expression::Thread;
use crate::debug::{Binding, Piece, Registers, Row, Stay, Term};

/// An entry counts its expression's bytes in 16 bits, and a piece seldom has more than a thousand.
const MOST_PIECES: usize = 32;

/// A term, and the code in which it has its value.
type Held<'a> = (&'a Term<Registers>, Vec<Range<u32>>);

/// The terms of one function, each with the code at which all of its registers are right.
pub(super) struct Terms<'a>(Vec<Option<Held<'a>>>);

fn intersection(a: &[Range<u32>], b: &[Range<u32>]) -> Vec<Range<u32>> {
    let parts = a.iter().flat_map(|own| {
        let others = b[b.partition_point(|it| it.end <= own.start)..].iter().take_while(|it| it.start < own.end);
        others.map(|it| own.start.max(it.start)..own.end.min(it.end))
    });
    parts.collect()
}

impl<'a> Terms<'a> {
    pub fn new(terms: &'a [Option<Term<Registers>>], stays: &[Stay]) -> Self {
        let with_code = |term: &'a Term<Registers>| {
            let mut code = Vec::from_iter(std::iter::once(0..u32::MAX));
            term.each_leaf(&mut |leaf| {
                stays[leaf.watches.clone()].iter().for_each(|it| code = intersection(&code, &it.code))
            });
            (!code.is_empty()).then_some((term, code))
        };
        Self(terms.iter().map(|it| with_code(it.as_ref()?)).collect())
    }

    fn code(&self, piece: &Piece) -> &[Range<u32>] {
        self.0.get(piece.term).and_then(Option::as_ref).map_or(&[], |it| &it.1)
    }

    /// `rows` are those from the first of the variable's scope to the last. It has so many `bytes`.
    pub fn locate(&self, bindings: &[Binding], bytes: u64, rows: &[Row], thread: Thread) -> LocationList {
        let all = || bindings.iter().flat_map(|it| &it.pieces).map(|it| self.code(it));
        let start = all().filter_map(|it| it.first()).map(|it| it.start).min().unwrap_or(0);
        let end = all().filter_map(|it| it.last()).map(|it| it.end).max().unwrap_or(0);
        let rows = rows[rows.partition_point(|it| it.code.end <= start)..].iter().take_while(|it| it.code.start < end);
        let bound = rows.filter_map(|row| {
            let index = bindings.partition_point(|it| it.points.end <= row.point);
            bindings.get(index).filter(|it| it.points.contains(&row.point)).map(|_| (row.code.clone(), index))
        });
        let stretches = bound.coalesce(joined).flat_map(|(code, index)| self.cut(code, &bindings[index].pieces));
        let entry = |(code, pieces): (Range<u32>, Vec<Piece>)| {
            let with_terms: Vec<_> = pieces.iter().filter_map(|it| Some((*it, self.0[it.term].as_ref()?.0))).collect();
            Location::OffsetPair {
                begin: code.start.into(),
                end: code.end.into(),
                data: thread.location(&with_terms, bytes),
            }
        };
        LocationList(stretches.coalesce(joined).map(entry).collect())
    }

    /// The parts of some code in which the same pieces can be found.
    fn cut(&self, code: Range<u32>, pieces: &[Piece]) -> Vec<(Range<u32>, Vec<Piece>)> {
        let within: Vec<_> = pieces.iter().map(|it| intersection(std::slice::from_ref(&code), self.code(it))).collect();
        let bounds = within.iter().flatten().flat_map(|it| [it.start, it.end]).sorted().dedup();
        let part = |(start, end)| {
            let known = pieces.iter().zip(&within).filter(|(_, code)| code.iter().any(|it| it.contains(&start)));
            (start..end, known.map(|it| *it.0).take(MOST_PIECES).collect::<Vec<_>>())
        };
        bounds.tuple_windows().map(part).filter(|it| !it.1.is_empty()).collect()
    }
}

type Stretch<T> = (Range<u32>, T);

fn joined<T: PartialEq>(first: Stretch<T>, next: Stretch<T>) -> Result<Stretch<T>, (Stretch<T>, Stretch<T>)> {
    if first.0.end == next.0.start && first.1 == next.1 {
        Ok((first.0.start..next.0.end, next.1))
    } else {
        Err((first, next))
    }
}
