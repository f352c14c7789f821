//! Mistakes in definitions, rendered in rustc's manner.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::source::{Name, Sources, Span};

const MOST_SHOWN: usize = 30;

#[derive(Debug)]
pub(crate) struct Diagnostic {
    span: Span,
    message: String,
    labels: Vec<(Span, String)>,
    help: Option<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), labels: Vec::new(), help: None }
    }

    /// "unknown `what`", with the nearest of `known` as a suggestion.
    pub fn unknown<'a>(what: &str, name: &Name, known: impl IntoIterator<Item = &'a str>) -> Self {
        let error = Self::new(name.span, format!("unknown {what} `{}`", name.text));
        let nearest = known.into_iter().map(|other| (strsim::damerau_levenshtein(other, &name.text), other)).min();
        match nearest {
            Some((distance, other)) if distance <= name.text.len().div_ceil(3) => {
                error.help(format!("did you mean `{other}`?"))
            }
            _ => error,
        }
    }

    pub fn duplicate(what: &str, name: &Name, first: Span) -> Self {
        Self::new(name.span, format!("{what} `{}` is defined twice", name.text)).label(first, "first defined here")
    }

    /// Points at a second place.
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = Some(text.into());
        self
    }

    fn render(&self, sources: &Sources) -> String {
        let snippet = |span: Span, kind: AnnotationKind, label| {
            let file = &sources.files[span.file];
            Snippet::source(&file.text).path(&file.path).annotation(kind.span(span.start..span.end).label(label))
        };
        let group = Level::ERROR
            .primary_title(&self.message)
            .element(snippet(self.span, AnnotationKind::Primary, None))
            .elements(self.labels.iter().map(|(span, text)| snippet(*span, AnnotationKind::Context, Some(text))))
            .elements(self.help.iter().map(|help| Level::HELP.message(help)));
        Renderer::plain().render(&[group])
    }
}

#[derive(Default)]
pub(crate) struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// Records a mistake, once: the members of a family share theirs.
    pub fn push(&mut self, error: Diagnostic) {
        if !self.0.iter().any(|other| other.span == error.span && other.message == error.message) {
            self.0.push(error);
        }
    }

    /// The value, or `None` with the mistake recorded.
    pub fn take<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Fails with the rendered mistakes, if there are any.
    pub fn finish(&self, sources: &Sources) -> Result<(), String> {
        if self.is_empty() {
            return Ok(());
        }
        let mut parts: Vec<_> = self.0.iter().take(MOST_SHOWN).map(|error| error.render(sources)).collect();
        if self.0.len() > MOST_SHOWN {
            parts.push(format!("and {} more", self.0.len() - MOST_SHOWN));
        }
        Err(parts.join("\n\n"))
    }
}

impl Name {
    /// Refuses a name that no Rust identifier can be made of.
    pub fn spellable(self) -> Result<Self, Diagnostic> {
        match self.text.replace('_', "").to_lowercase().as_str() {
            "" | "self" | "super" | "crate" => Err(self.refusal()),
            _ => Ok(self),
        }
    }

    pub fn starting_with_letter(self) -> Result<Self, Diagnostic> {
        match self.text.trim_start_matches('_').starts_with(|first: char| first.is_ascii_digit()) {
            true => Err(self.refusal()),
            false => self.spellable(),
        }
    }

    fn refusal(&self) -> Diagnostic {
        Diagnostic::new(self.span, format!("`{}` cannot be a name", self.text))
    }
}
