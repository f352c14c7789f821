//! The loops of a structured function. Each is the run of blocks from its header to its one latch.

use crate::ir::{Block, Function, IdMap};

#[derive(Clone)]
pub(crate) struct Loops {
    innermost: IdMap<Block, Option<Block>>,
    outermost: IdMap<Block, Option<Block>>,
    /// For a header: its latch, and the header of the loop around it.
    headers: IdMap<Block, Option<(Block, Option<Block>)>>,
}

impl Loops {
    pub fn of(function: &Function) -> Self {
        let mut headers = IdMap::filled(function.blocks.len(), None);
        for block in function.blocks.ids() {
            for target in function.successors(block).filter(|&target| target <= block) {
                headers[target] = Some((block, None));
            }
        }
        let mut innermost = IdMap::filled(function.blocks.len(), None);
        let (mut outermost, mut current) = (innermost.clone(), None);
        for block in function.blocks.ids() {
            if let Some((_, outer)) = &mut headers[block] {
                *outer = current.replace(block);
            }
            innermost[block] = current;
            let outer = if current == Some(block) { headers[block].and_then(|(_, outer)| outer) } else { current };
            outermost[block] = outer.map_or(current, |header| outermost[header]);
            if let Some((_, outer)) = current.and_then(|header| headers[header]).filter(|&(latch, _)| latch == block) {
                current = outer;
            }
        }
        Self { innermost, outermost, headers }
    }

    /// The header of the innermost loop that holds `block`.
    pub fn innermost(&self, block: Block) -> Option<Block> {
        self.innermost[block]
    }

    /// The last block of the loop that `block` heads, if it heads one.
    pub fn latch(&self, block: Block) -> Option<Block> {
        self.headers[block].map(|(latch, _)| latch)
    }

    pub fn contains(&self, header: Block, block: Block) -> bool {
        self.latch(header).is_some_and(|latch| (header..=latch).contains(&block))
    }

    /// The headers of the loops that hold `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(self.innermost[block], |&header| self.headers[header].and_then(|(_, outer)| outer))
    }

    /// The last of `left`.
    pub fn outermost_left(&self, from: Block, to: Block) -> Option<Block> {
        self.outermost[from].filter(|&header| !self.contains(header, to)).or_else(|| self.left(from, to).last())
    }

    /// The headers of the loops that hold `from` but not `to`, from the inside out.
    pub fn left(&self, from: Block, to: Block) -> impl Iterator<Item = Block> {
        self.around(from).take_while(move |&header| !self.contains(header, to))
    }
}
