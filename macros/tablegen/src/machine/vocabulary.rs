//! The fixed words of `behaviour`, `values` and `effects`. The Rust types and the reference's glossary come from here.

use crate::diagnostic::Diagnostic;
use crate::source::Name;

/// A word, and what it means.
pub(crate) type Term = (&'static str, &'static str);

/// What an operand or a field is for.
pub(crate) const ROLES: &[Term] = &[
    ("data", "What is read into registers, or written from them"),
    ("address", "Each lane's address, or the block's"),
    ("base", "An address that all lanes add to theirs; of a 2D block, the matrix's"),
    ("pitch", "The bytes from one lane's address to the next, packed if it is null; of a 2D block, from row to row"),
    ("surface", "A buffer or an image. Where lanes differ in it, the message is sent once for each"),
    ("sampler", "A sampler, treated as a surface is"),
    ("paired", "The bindless surface that records a sampler's feedback"),
    ("model", "A field: the `lsc_model`, which becomes `bti` in a kernel that uses the binding table"),
    ("null_mask", "A flag: a register follows the data, with a bit for each lane that met no unmapped page"),
    ("a", "The first operand of an atomic operation, or the left matrix"),
    ("b", "The second, or the right matrix"),
    ("sum", "The matrix that a product is added to"),
    (
        "a_scales",
        "A byte for each row of `a`: 2 to the power of that less 127. Those of the next 32 columns are 32 bytes on",
    ),
    ("b_scales", "The same for each column of `b`"),
    ("table", "A dword for each of 16 lanes"),
    ("indices", "Four bits for each part of a lane's result"),
    ("last_byte", "A matrix's width in bytes, less one"),
    ("last_row", "Its height, less one"),
    ("descriptor", "A register that holds `base`, `last_byte`, `last_row`, `pitch`, `x` and `y`"),
    ("x", "A block's first column"),
    ("y", "Its first row"),
    ("u", "A texel's first coordinate"),
    ("v", "Its second"),
    ("r", "Its third"),
    ("lod", "A level of an image"),
    ("bias", "A bias on the level"),
    ("lowest_level", "The finest level that may be used"),
    ("layer", "Which cube of an array"),
    ("dudx", "How far `u` moves to the next pixel along x"),
    ("dudy", "And along y"),
    ("dvdx", "The same for `v`, along x"),
    ("dvdy", "And along y"),
    ("drdx", "The same for `r`, along x"),
    ("drdy", "And along y"),
    ("control0", "The lowest part of the 64 bits that say which plane holds each sample of a texel"),
    ("control1", "The second of its two or four parts"),
    ("control2", "The third"),
    ("control3", "The fourth"),
    ("reference", "What each texel is compared with"),
    ("texel_offsets", "Three offsets of four bits for all lanes, `u`'s highest"),
    ("lane_offsets", "Each lane's own offsets, in its low twelve bits. A level or a bias may have the others"),
    ("layer_offsets", "In place of `r`: an array's layer in twelve bits, then each lane's own offsets"),
    ("u_offset", "Each lane's own offset along `u`"),
    ("v_offset", "And along `v`"),
    ("id", "The number of a named barrier"),
    ("part", "1 for a producer, 2 for a consumer, 0 for both"),
    ("producers", "How many threads produce"),
    ("consumers", "How many consume"),
    ("header", "A render-target write's header"),
    ("sample_index", "A sample of a pixel or a texel"),
    ("coarse_counter", "Its coarse pixel counter"),
    ("target_index", "Its target's index"),
    ("source_alpha", "The alpha of its first source"),
    ("sample_mask", "The samples that it covers"),
    ("red", "Its colour"),
    ("green", "Its colour"),
    ("blue", "Its colour"),
    ("alpha", "Its colour"),
    ("depth", "Its depth"),
    ("stencil", "Its stencil value"),
    ("op", "An intrinsic's code for the operation that it applies"),
];

/// The roles of fields. All others are those of operands.
pub(crate) const FIELD_ROLES: &[&str] = &["model", "null_mask"];

/// The role that a name has where none is stated.
pub(crate) fn role_named(name: &str) -> Option<usize> {
    let name = if name == "addresses" { "address" } else { name };
    ROLES.iter().position(|(role, _)| *role == name)
}

/// The words that a setting chooses from, and that `values` gives to an enum's values. The first is the default.
pub(crate) struct WordList {
    pub name: &'static str,
    pub words: &'static [Term],
}

pub(crate) const WORD_LISTS: &[WordList] = &[
    WordList {
        name: "space",
        words: &[
            ("flat", "Global and private memory"),
            ("local", "The work-group's local memory"),
            ("scratch", "The thread's scratch memory"),
            ("arguments", "The structure of implicit arguments"),
            ("table", "The surface at an index of the binding table"),
            ("bindless", "The surface at an offset into the bindless heap"),
            ("by_variable", "What the surface's variable says: `%slm`, `%scratch`, `%bss`, or else the table"),
        ],
    },
    WordList {
        name: "padding",
        words: &[
            ("undefined", "The rest of the slot counts as never written"),
            ("zero", "The rest of the slot is zeros"),
            ("below", "The datum is at the top of the slot, above zeros"),
        ],
    },
    WordList {
        name: "layout",
        words: &[
            ("by_register", "One component of all lanes, then the next from a new register on"),
            ("by_component", "The same, with no gap"),
            ("by_lane", "One lane's components side by side, then the next lane's"),
        ],
    },
    WordList {
        name: "update",
        words: &[
            ("load", "`old`"),
            ("exchange", "`a`"),
            ("increment", "`old + 1`"),
            ("decrement", "`old - 1`"),
            ("add", "`old + a`"),
            ("subtract", "`old - a`"),
            ("signed_min", "The smaller of `old` and `a`, signed"),
            ("signed_max", "The larger, signed"),
            ("unsigned_min", "The smaller, unsigned"),
            ("unsigned_max", "The larger, unsigned"),
            ("and", "`old & a`"),
            ("or", "The bits of `old` and those of `a`"),
            ("xor", "`old ^ a`"),
            ("compare_exchange", "`b` if `old` equals `a`"),
            ("reversed_compare_exchange", "`a` if `old` equals `b`"),
            ("float_add", "`old + a`, rounded to nearest"),
            ("float_subtract", "`old - a`, rounded to nearest"),
            ("float_min", "The smaller float. A NaN loses"),
            ("float_max", "The larger float. A NaN loses"),
            ("float_compare_exchange", "`b` if `old` equals `a` as a float"),
        ],
    },
    WordList {
        name: "level",
        words: &[
            ("first", "Level 0"),
            ("given", "The one that `lod` names"),
            ("implied", "The one that the positions in each square of four lanes imply"),
            ("biased", "That one, plus `bias`"),
            ("gradients", "The one that `dudx` to `drdy` imply"),
        ],
    },
    WordList {
        name: "element",
        words: &[
            ("unsigned", "An unsigned integer"),
            ("signed", "A signed integer"),
            ("half", "A half"),
            ("bfloat", "The upper half of a single"),
            ("tf32", "The upper 19 bits of a single"),
            ("bf8", "The upper byte of a half"),
            ("hf8", "A float with four bits of exponent and three of fraction"),
            ("e2m1", "A float with two bits of exponent and one of fraction, and no infinity or NaN"),
        ],
    },
];

/// The type of a setting, with its default.
#[derive(Clone, Copy)]
pub(crate) enum Value {
    Number(i64),
    /// A number whose default depends on other settings.
    Derived,
    Flag(bool),
    /// The name of a [`WordList`].
    Word(&'static str),
}

pub(crate) const SETTINGS: &[(&str, Value, &str)] = &[
    ("modelled", Value::Flag(true), "Where this is false, the simulator refuses the instruction"),
    ("space", Value::Word("space"), "What addresses count from"),
    ("address_bytes", Value::Number(4), "The size of an address or a coordinate. Sums wrap at that size"),
    ("scale", Value::Number(1), "A lane starts at `base + scale * address + pitch * lane + offset`"),
    ("offset", Value::Number(0), "In bytes"),
    ("widens", Value::Flag(false), "`address` is extended to 64 bits first"),
    ("signed", Value::Flag(false), "It is extended with its sign"),
    ("alignment", Value::Derived, "What a lane's start must be a multiple of. By default, `datum`"),
    ("datum", Value::Number(4), "The bytes of one component in memory"),
    ("slot", Value::Derived, "Its bytes in a register. By default, `datum`"),
    ("padding", Value::Word("padding"), "What a load leaves in the rest of a slot"),
    ("count", Value::Number(1), "How many consecutive components a lane moves"),
    ("channels", Value::Derived, "In place of `count`: a bit for each of four components that moves"),
    ("layout", Value::Word("layout"), "How the slots lie in registers"),
    ("lane_stride", Value::Derived, "The bytes from one lane's slot to the next lane's. By default, there is no gap"),
    ("update", Value::Word("update"), "What replaces `old`, the value in memory"),
    ("blocks", Value::Number(1), "How many blocks lie side by side"),
    ("width", Value::Number(1), "A block's width: in data, or for an image in bytes"),
    ("height", Value::Number(1), "The rows of a block or of a product"),
    ("transposed", Value::Flag(false), "Columns become rows"),
    ("interleaved", Value::Flag(false), "The rows that fit a dword share it"),
    ("x_offset", Value::Number(0), "Added to `x`"),
    ("y_offset", Value::Number(0), "Added to `y`"),
    ("offset_bits", Value::Number(4), "The bits of each of a lane's own texel offsets"),
    ("level", Value::Word("level"), "Which level a sampler uses"),
    ("layer_bits", Value::Number(0), "So many low bits of `lod` or `bias` stand for `layer`"),
    ("a_element", Value::Word("element"), "The elements of `a`"),
    ("a_bits", Value::Number(8), "Their size, for integers"),
    ("b_element", Value::Word("element"), "The elements of `b`"),
    ("b_bits", Value::Number(8), "Their size, for integers"),
    ("depth", Value::Number(8), "The steps of the systolic array"),
    ("bfloat", Value::Flag(false), "The floats of two bytes that it updates are the upper halves of singles"),
    ("shared", Value::Flag(false), "Each of two threads gives half of `a`"),
    ("global", Value::Flag(false), "It orders accesses to global memory"),
    ("reaches_device", Value::Flag(false), "It does so for other work-groups too"),
    ("ignores_mask", Value::Flag(false), "It is sent even if no lane is on"),
];

/// A kind of behaviour. In its lists `?` marks what may be left out, and `|` parts alternatives.
pub(crate) struct Kind {
    pub name: &'static str,
    pub docs: &'static str,
    /// `None` admits any role, and operands without one.
    pub roles: Option<&'static str>,
    pub settings: &'static str,
    /// Whether `data` is an `out` operand.
    pub returns_data: bool,
}

const fn load(name: &'static str, docs: &'static str, (roles, settings): (&'static str, &'static str)) -> Kind {
    Kind { name, docs, roles: Some(roles), settings, returns_data: true }
}

const fn store(name: &'static str, docs: &'static str, lists: (&'static str, &'static str)) -> Kind {
    Kind { returns_data: false, ..load(name, docs, lists) }
}

const fn opaque(name: &'static str, docs: &'static str, settings: &'static str) -> Kind {
    Kind { roles: None, ..store(name, docs, ("", settings)) }
}

const SCATTERED: Term = (
    "data address base? pitch? surface? model?",
    "space address_bytes datum widens? signed? scale? offset? alignment? slot? padding? count? channels? layout? lane_stride?",
);
const ATOMIC: Term = (
    "data address a? b? base? surface? model?",
    "space address_bytes datum update bfloat? widens? signed? scale? offset? alignment? slot? padding? lane_stride?",
);
const BLOCK: Term = ("data address base? surface? model?", "space address_bytes datum count scale? offset? alignment?");
const BLOCK_2D: Term = (
    "data base|descriptor last_byte|descriptor last_row|descriptor pitch|descriptor x|descriptor y|descriptor",
    "datum width height blocks? transposed? interleaved? x_offset? y_offset?",
);
const MEDIA: Term = ("data surface x y model?", "space width height");
const TEXELS: Term = ("data surface u v? r? lod? sample_index? model?", "space address_bytes datum channels slot?");
const TEXEL_ATOMIC: Term = ("data surface u v? r? lod? a? b? model?", "space address_bytes datum update slot?");
const SAMPLE: Term = (
    "data surface sampler u v? r? lod? bias? reference? texel_offsets? lane_offsets? layer_offsets? u_offset? \
     v_offset? lowest_level? layer? dudx? dudy? dvdx? dvdy? drdx? drdy? paired? null_mask?",
    "space datum channels offset_bits? level? layer_bits?",
);
const FETCH: Term = (
    "data surface u v? r? lod? sample_index? control0? control1? control2? control3? texel_offsets? paired? null_mask?",
    "space datum channels",
);
const PRODUCT: Term = ("data a b sum? a_scales? b_scales?", "a_element b_element depth height a_bits? b_bits? shared?");
const TARGET: Term = (
    "surface red green blue alpha header? sample_index? coarse_counter? target_index? source_alpha? sample_mask? \
     depth? stencil?",
    "ignores_mask?",
);

pub(crate) const KINDS: &[Kind] = &[
    load("gather", "Reads at each lane's address. With null data, it prefetches", SCATTERED),
    store("scatter", "Writes at each lane's address", SCATTERED),
    load("atomic", "Updates the datum at each lane's address, and returns its old value", ATOMIC),
    load("status", "Returns a dword with a bit for each lane whose data is mapped", SCATTERED),
    load("counter", "Updates a surface's counter for each lane", ("data surface a model?", "space update")),
    load("block_load", "Reads consecutive data at one address", BLOCK),
    store("block_store", "Writes consecutive data at one address", BLOCK),
    load("block_2d_load", "Reads blocks of a matrix in memory", BLOCK_2D),
    store("block_2d_store", "Writes a block of a matrix in memory", BLOCK_2D),
    load("media_load", "Reads a rectangle of an image's bytes", MEDIA),
    store("media_store", "Writes a rectangle of an image's bytes", MEDIA),
    load("texel_load", "Reads a texel for each lane, converted from the image's format", TEXELS),
    store("texel_store", "Writes a texel for each lane", TEXELS),
    load("texel_atomic", "Updates a texel for each lane", TEXEL_ATOMIC),
    load("sample", "Filters an image", SAMPLE),
    load("sample_four", "Returns one channel of the four texels around a point", SAMPLE),
    load("level_query", "Returns the level that a sample would use, and the one that it would ask for", SAMPLE),
    load("fetch", "Reads a texel through the sampler, without filtering", FETCH),
    load("image_size", "Returns an image's extents and its number of levels", ("data surface lod?", FETCH.1)),
    load("sample_count", "Returns how many samples each texel has", ("data surface", FETCH.1)),
    load("control_word", "Returns the word that says which plane holds each sample of a texel", FETCH),
    load("matrix_product", "`data = sum + a * b`", PRODUCT),
    load(
        "lookup",
        "Each part of a lane's dword is the same part of the entry that its index chooses",
        ("data table indices", ""),
    ),
    store("barrier", "Waits for all threads of the work-group", ("", "")),
    store("signal", "Arrives at the work-group's barrier", ("", "")),
    store("wait", "Waits for the barrier that it has signalled", ("", "")),
    store("named_signal", "Arrives at a named barrier", ("id producers consumers part?", "")),
    store("named_wait", "Waits for a named barrier", ("id", "")),
    store("target_write", "Writes a pixel, and is recorded", TARGET),
    opaque("recorded", "Goes to a unit whose inside is not public, and is recorded", "ignores_mask?"),
    opaque("thread_end", "Ends the thread", ""),
    opaque("prefetch", "Only warms a cache", ""),
    opaque("fence", "Orders accesses or flushes a cache, which decides what is a race", "global? reaches_device?"),
    opaque("unmodelled", "The simulator refuses it", ""),
];

/// What an instruction can use without an operand.
pub(crate) const STATES: &[Term] = &[
    ("arg", "`%arg`"),
    ("retval", "`%retval`. Where it is read with no size, the function's `RetValSize` gives that"),
    ("sp", "`%sp`"),
    ("fp", "`%fp`"),
    ("r0", "`%r0`"),
    ("cr0", "`%cr0`"),
    ("sr0", "`%sr0`"),
    ("ce0", "`%ce0`, the execution mask"),
    ("impl_arg_buf_ptr", "`%impl_arg_buf_ptr`"),
    ("local_id_buf_ptr", "`%local_id_buf_ptr`"),
    ("accumulator", "The accumulators, which vISA cannot name"),
];

/// The index of `name` in a list of terms.
pub(crate) fn find_term(
    what: &str,
    mut among: impl Iterator<Item = &'static str> + Clone,
    name: &Name,
) -> Result<usize, Diagnostic> {
    let known = among.clone();
    among.position(|term| term == name.text).ok_or_else(|| Diagnostic::unknown(what, name, known.map(|it| it as &str)))
}

pub(crate) fn find_role(name: &Name) -> Result<usize, Diagnostic> {
    find_term("role", ROLES.iter().map(|(role, _)| *role), name)
}

impl WordList {
    pub fn position(name: &str) -> Option<usize> {
        WORD_LISTS.iter().position(|list| list.name == name)
    }

    pub fn find(&self, word: &Name) -> Result<usize, Diagnostic> {
        find_term(self.name, self.words.iter().map(|(word, _)| *word), word)
    }
}
