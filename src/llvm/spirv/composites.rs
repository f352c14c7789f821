//! The members of vectors, arrays and structs, in registers and in memory.

use super::translator::Translator;
use super::types::{Kind, Ty, Value, list};
use super::words::Result;

impl<'a> Translator<'a> {
    /// The operands of `getelementptr`. With `steps`, the first index moves the pointer itself.
    pub(super) fn access_chain(&self, operands: &[Value<'a>], steps: bool) -> Result<String> {
        let (mut operands, mut ty) = (operands.to_vec(), operands[0].ty.pointee()?);
        let pointee = ty;
        if !steps {
            operands.insert(1, self.word(0));
        }
        for index in operands.iter_mut().skip(2) {
            let field = matches!(ty.kind, Kind::Struct(..)).then(|| index.integer()).transpose()?.map(|it| it as u32);
            *index = field.map_or(*index, |field| self.word(field.into()));
            ty = ty.member(field.unwrap_or(0))?;
        }
        Ok(format!("{pointee}, {}", list(operands)))
    }

    /// Reads the member at the end of a path, or replaces it with `new`.
    pub(super) fn member(&mut self, whole: Value<'a>, path: &[u32], mut new: Option<Value<'a>>) -> Result<String> {
        let (&index, rest) = path.split_first().ok_or("an operand is missing")?;
        let (kind, place) = if whole.ty.lanes().is_some() { ("element", "i32 ") } else { ("value", "") };
        let read = || format!("extract{kind} {whole}, {place}{index}");
        if !rest.is_empty() {
            let inner = self.emit(whole.ty.member(index)?, read());
            let deeper = self.member(inner, rest, new)?;
            if new.is_none() {
                return Ok(deeper);
            }
            new = Some(self.emit(inner.ty, deeper));
        }
        Ok(new.map_or_else(read, |new| format!("insert{kind} {whole}, {new}, {place}{index}")))
    }

    /// The same members in another type of the same shape. `copied` counts them.
    pub(super) fn retyped(&mut self, whole: Value<'a>, ty: Ty<'a>, copied: &mut u32) -> Result<Value<'a>> {
        const MOST: u32 = 4096;
        let count = match ty.kind {
            Kind::Struct(fields, _) if whole.ty.text != ty.text => fields.len() as u64,
            Kind::Array(_, count) if whole.ty.text != ty.text => count,
            _ => return Ok(whole),
        };
        let mut members = Vec::new();
        for index in (0..).take(count as usize) {
            *copied += 1;
            if *copied > MOST {
                return Err(format!("it copies more than {MOST} members"));
            }
            let read = self.member(whole, &[index], None)?;
            let member = self.emit(whole.ty.member(index)?, read);
            members.push(self.retyped(member, ty.member(index)?, copied)?);
        }
        self.construct(ty, &members).map(|whole| self.emit(ty, whole))
    }

    /// A vector's elements, or a scalar.
    pub(super) fn elements(&mut self, whole: Value<'a>) -> Vec<Value<'a>> {
        let Kind::Vector(element, count) = whole.ty.kind else { return vec![whole] };
        (0..count).map(|index| self.emit(element, format!("extractelement {whole}, i32 {index}"))).collect()
    }

    pub(super) fn construct(&mut self, ty: Ty<'a>, members: &[Value<'a>]) -> Result<String> {
        let mut whole = Value::new(ty, "undef");
        for (index, &member) in (0..).zip(members) {
            whole = self.member(whole, &[index], Some(member)).map(|next| self.emit(ty, next))?;
        }
        Ok(whole.copy())
    }
}
