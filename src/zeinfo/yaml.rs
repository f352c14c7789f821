//! The driver has a YAML reader of its own, which takes less than the standard allows.

/// Indents each list under its key, and quotes every text that is not one plain word.
pub(super) fn for_driver(yaml: &str) -> String {
    let mut text = String::with_capacity(2 * yaml.len());
    // The columns of the dashes of the lists that are open.
    let mut lists: Vec<usize> = Vec::new();
    for line in yaml.lines() {
        let column = line.len() - line.trim_start().len();
        let is_item = line[column..].starts_with("- ");
        lists.retain(|&dash| dash < column);
        lists.extend(is_item.then_some(column));
        text.extend(std::iter::repeat_n("  ", lists.len()));
        let is_plain = |value: &str| value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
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
