//! Completion scripts for bash, zsh and fish.

use super::flag::Doc;

pub(super) const SHELLS: &[&str] = &["bash", "zsh", "fish"];

/// `shell` is one of [`SHELLS`].
pub(super) fn script(shell: &str, tool: &str, flags: &[Doc]) -> String {
    match shell {
        "bash" => bash(tool, flags),
        "zsh" => zsh(tool, flags),
        _ => flags.iter().map(|doc| fish(tool, doc)).collect(),
    }
}

fn takes_path(doc: &Doc) -> bool {
    matches!(doc.value, "FILE" | "DIR")
}

fn bash(tool: &str, flags: &[Doc]) -> String {
    let function = format!("_{}", tool.replace('-', "_"));
    let all: Vec<String> = flags.iter().flat_map(Doc::spellings).collect();
    let mut script = format!("{function}() {{\n    local words=\n    case $3 in\n");
    for doc in flags.iter().filter(|doc| !doc.choices.is_empty() && !doc.optional) {
        let spellings: Vec<String> = doc.spellings().collect();
        script += &format!("    {}) words='{}' ;;\n", spellings.join("|"), doc.choices.join(" "));
    }
    script += &format!("    *) [[ $2 == -* ]] && words='{}' ;;\n    esac\n", all.join(" "));
    script += "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n";
    script + &format!("complete -o default -F {function} {tool}\n")
}

fn zsh(tool: &str, flags: &[Doc]) -> String {
    let mut script = format!("#compdef {tool}\n_arguments -s \\\n");
    for doc in flags {
        let help = doc
            .help
            .replace('\n', " ")
            .replace('[', "\\[")
            .replace(']', "\\]")
            .replace('\'', "'\\''");
        let action = match doc.choices {
            [] if takes_path(doc) => "_files".to_string(),
            [] => " ".to_string(),
            choices => format!("({})", choices.join(" ").replace(':', "\\:")),
        };
        let colons = if doc.optional { "::" } else { ":" };
        let values: String =
            doc.value.split_whitespace().map(|value| format!("{colons}{value}:{action}")).collect();
        for spelling in doc.spellings() {
            let joiner = match (doc.value, doc.optional, spelling.starts_with("--")) {
                ("", ..) => "",
                (_, true, _) => "=-",
                (_, false, true) => "=",
                (_, false, false) => "+",
            };
            script += &format!("    '*{spelling}{joiner}[{help}]{values}' \\\n");
        }
    }
    script + "    '*:file:_files'\n"
}

fn fish(tool: &str, doc: &Doc) -> String {
    let mut line = format!("complete -c {tool}");
    line.extend(doc.short.map(|letter| format!(" -s {letter}")));
    line.extend(doc.longs().map(|long| format!(" -l {long}")));
    if !doc.value.is_empty() && !doc.optional {
        line += if takes_path(doc) { " -r" } else { " -x" };
    }
    if !doc.choices.is_empty() {
        line += &format!(" -a '{}'", doc.choices.join(" "));
    }
    line + &format!(" -d '{}'\n", doc.help.replace('\n', " ").replace('\'', "\\'"))
}
