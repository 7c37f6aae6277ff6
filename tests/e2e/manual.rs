//! The pages and files that are made from the programs. `UPDATE=1` writes them anew.

use std::{fmt::Write, fs, path::Path};

use crate::support::*;

fn repository(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// What follows the page's marker line is generated.
fn assert_current(page: &str, generated: &str) {
    const MARKER: &str = "<!-- The rest is generated: UPDATE=1 cargo test --test e2e manual -->\n";
    let present = fs::read_to_string(repository(page)).unwrap();
    let current = format!(
        "{}{MARKER}{generated}",
        present.split_once(MARKER).unwrap().0
    );
    if std::env::var_os("UPDATE").is_some() {
        return fs::write(repository(page), current).unwrap();
    }
    assert!(present == current, "{page} is out of date: {MARKER}");
}

#[test]
fn the_command_reference_is_the_help() {
    fn describe(sandbox: &Sandbox, command: &[&str], page: &mut String) {
        let help = sandbox.run(&[command, &["--help"]].concat()).stdout;
        let is_other = |section: &&str| {
            ["Usage:", "Arguments:", "Options:"]
                .iter()
                .any(|heading| section.starts_with(heading))
        };
        // The program's own help has a list of commands for each stage.
        let lists: Vec<(&str, &str)> = help
            .split("\n\n")
            .filter(|section| !is_other(section) && !section.starts_with(' '))
            .filter_map(|section| section.split_once(":\n"))
            .collect();
        let is_common = |line: &&str| {
            ["-h, --help", "--json "]
                .iter()
                .any(|option| line.trim_start().starts_with(option))
        };
        if lists.is_empty() {
            let lines: Vec<_> = help
                .lines()
                .filter(|line| !line.is_empty() && !is_common(line))
                .collect();
            write!(
                page,
                "\n### {}\n\n```text\n{}\n```\n",
                command.join(" "),
                lines.join("\n").trim_end_matches("\nOptions:")
            )
            .unwrap();
        }
        for (heading, list) in lists {
            if command.is_empty() {
                write!(page, "\n## {heading}\n").unwrap();
            }
            for name in list
                .lines()
                .filter(|line| !line.starts_with("   "))
                .filter_map(|line| line.split_whitespace().next())
                .filter(|name| *name != "help")
            {
                describe(sandbox, &[command, &[name]].concat(), page);
            }
        }
    }
    let mut page = String::new();
    describe(&Sandbox::bare(), &[], &mut page);
    assert_current("docs/commands.md", &page);
}

#[test]
fn the_tool_reference_is_the_tool_list() {
    let mut page =
        "\n| Tool | What it does | Arguments (required in bold) |\n| --- | --- | --- |\n"
            .to_owned();
    for tool in &Sandbox::bare().mcp().tools {
        let schema = &tool["inputSchema"];
        let own = schema["properties"]
            .as_object()
            .unwrap()
            .keys()
            .filter(|name| !["repo", "workspace_path"].contains(&name.as_str()));
        let is_required = |name: &str| {
            schema["required"]
                .as_array()
                .is_some_and(|required| required.contains(&json!(name)))
        };
        let arguments: Vec<_> = own
            .map(|name| {
                if is_required(name) {
                    format!("**`{name}`**")
                } else {
                    format!("`{name}`")
                }
            })
            .collect();
        writeln!(
            page,
            "| `{}` | {} | {} |",
            text(&tool["name"]),
            text(&tool["description"]),
            arguments.join(", ")
        )
        .unwrap();
    }
    assert_current("docs/mcp-tools.md", &page);
}

#[test]
#[ignore = "writes docs/console.svg"]
fn picture() {
    let (rows, columns, sandbox) = (22, 104, Sandbox::bare());
    let mut pty = Pty::spawn(&sandbox.command(CLI, &["demo"]), rows, columns);
    pty.wait_for("Open the review console");
    pty.send("\r");
    pty.wait_for("q quit");
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"-12 -8 {} {}\" font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\" font-size=\"15\">\n\
         <rect x=\"-12\" y=\"-8\" width=\"100%\" height=\"100%\" rx=\"8\" fill=\"{}\"/>\n",
        columns * 9 + 24,
        rows * 18 + 20,
        PALETTE[0],
    );
    let screen = pty.terminal.lock().unwrap().screen().clone();
    for row in 0..rows {
        let cells: Vec<_> = (0..columns)
            .filter_map(|column| Some((column, screen.cell(row, column)?)))
            .collect();
        let is_blank = |cell: &vt100::Cell| cell.contents().trim().is_empty();
        // Each word is placed by itself, so that the columns line up in any font.
        let words =
            cells.chunk_by(|(_, a), (_, b)| is_blank(a) == is_blank(b) && style(a) == style(b));
        for word in words.filter(|word| !is_blank(word[0].1)) {
            let characters: String = word.iter().map(|(_, cell)| cell.contents()).collect();
            let characters = characters.replace('&', "&amp;").replace('<', "&lt;");
            let (x, y, style) = (word[0].0 * 9, row * 18 + 15, style(word[0].1));
            write!(svg, "<text x=\"{x}\" y=\"{y}\" {style}>{characters}</text>").unwrap();
        }
        svg.push('\n');
    }
    fs::write(repository("docs/console.svg"), svg + "</svg>\n").unwrap();
    pty.send("q");
    assert_eq!(pty.finish(), 0);
}

const PALETTE: [&str; 7] = [
    "#1e1e2e", "#f38ba8", "#a6e3a1", "#f9e2af", "#89b4fa", "#f5c2e7", "#89dceb",
];

fn style(cell: &vt100::Cell) -> String {
    let colour = match cell.fgcolor() {
        vt100::Color::Idx(index @ 1..7) => PALETTE[usize::from(index)],
        _ => "#cdd6f4",
    };
    let weight = if cell.bold() {
        " font-weight=\"bold\""
    } else {
        ""
    };
    let opacity = if cell.dim() { " opacity=\".6\"" } else { "" };
    format!("fill=\"{colour}\"{weight}{opacity}")
}
