//! The driver has a YAML reader of its own, which takes less than the standard allows.

use super::ZeInfo;

/// The driver cuts the text where it first finds one of these words.
const LANDMARKS: [&str; 2] = ["kernels_misc_info", "required_libs"];

/// The reader has no escapes, and ends a text at any quote of its kind.
fn is_readable(c: char) -> bool {
    c.is_alphanumeric() || (c == ' ' || c.is_ascii_graphic()) && c != '\'' && c != '\\'
}

impl ZeInfo {
    /// The YAML text of the section.
    pub fn to_yaml(&self) -> String {
        let body = serde_norway::to_string(self).expect("the model holds only strings, numbers and lists");
        format!("---\n{}...\n", for_driver(&body))
    }

    /// Refuses a kernel or a variable that the driver could not find by its name. What only describes an argument is respelled.
    pub(crate) fn fit_names_to_driver(&mut self) -> Result<(), String> {
        let variables = self.global_host_access_table.iter().flat_map(|it| [&it.device_name, &it.host_name]);
        let kernels = self.kernels.iter().map(|kernel| ("kernel", &kernel.name));
        for (kind, name) in kernels.chain(variables.map(|name| ("variable", name))) {
            let landmark = LANDMARKS.into_iter().find(|word| name.contains(word));
            if let Some(part) = landmark.or(name.matches(|c| !is_readable(c)).next()) {
                return Err(format!("Intel's driver cannot load {kind} {name:?}, because its name has {part:?} in it"));
            }
        }
        for argument in self.kernels_misc_info.iter_mut().flat_map(|kernel| &mut kernel.args_info) {
            for text in [&mut argument.name, &mut argument.type_name, &mut argument.type_qualifiers] {
                *text = text.replace(|c| !is_readable(c), "_");
            }
        }
        Ok(())
    }
}

/// Indents each list under its key, and quotes every text that is not one plain word.
fn for_driver(yaml: &str) -> String {
    let mut text = String::with_capacity(2 * yaml.len());
    // The columns of the dashes of the lists that are open.
    let mut lists: Vec<usize> = Vec::new();
    for line in yaml.lines() {
        let column = line.len() - line.trim_start().len();
        let is_item = line[column..].starts_with("- ");
        lists.retain(|&dash| dash < column);
        lists.extend(is_item.then_some(column));
        text.extend(std::iter::repeat_n("  ", lists.len()));
        let is_plain = |value: &str| match value.starts_with(|c: char| c.is_ascii_digit()) {
            true => value.bytes().all(|byte| byte.is_ascii_digit()),
            false => value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'),
        };
        match line.split_once(": ") {
            Some((key, value)) if !is_plain(value) && !value.starts_with(['\'', '"', '[', '{', '|']) => {
                text.extend([key, ": '", &value.replace('\'', "''"), "'\n"]);
            }
            _ => text.extend([line, "\n"]),
        }
    }
    text
}

#[test]
fn lists_are_indented_and_types_quoted() {
    let written = "kernels:\n- name: k\n  args:\n  - type: float*;8\n    size: 8\n  simd: 16\nmore: []\n";
    let wanted =
        "kernels:\n  - name: k\n    args:\n      - type: 'float*;8'\n        size: 8\n    simd: 16\nmore: []\n";
    assert_eq!(for_driver(written), wanted);
}
