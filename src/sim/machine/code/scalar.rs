//! The types of an operand's elements.

pub(crate) use crate::meaning::Class;
use crate::meaning::Element;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub bytes: u8,
    pub class: Class,
}

impl Scalar {
    pub const fn unsigned(bytes: u8) -> Self {
        Self { bytes, class: Class::Unsigned }
    }

    pub fn mask(self) -> u64 {
        self.element().mask()
    }

    pub fn element(self) -> Element {
        Element { bits: 8 * self.bytes, class: self.class }
    }
}
