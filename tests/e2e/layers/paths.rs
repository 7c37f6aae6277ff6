//! Every path that a source file names outside its tests, macro arguments included.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A path such as `crate::store::Store`, or a method such as `.exists`.
pub struct Mention {
    pub path: String,
    pub line: usize,
    /// How many `mod name { … }` blocks are around it.
    pub inline_depth: usize,
}

#[derive(Default)]
pub struct Source {
    pub mentions: Vec<Mention>,
    /// The modules that are declared as `#[cfg(test)] mod name;`.
    pub test_modules: Vec<String>,
}

impl Source {
    pub fn read(text: &str) -> Self {
        let mut source = Self::default();
        source.walk(text.parse().unwrap(), "", 0);
        source
    }

    /// `prefix` is what stands before the braces when `stream` is the inside of `a::{…}`.
    fn walk(&mut self, stream: TokenStream, prefix: &str, inline_depth: usize) {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let mut path = prefix.to_owned();
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            let rest = &tokens[index..];
            if is_test_attribute(rest) {
                index += self.skip_item(rest);
                continue;
            }
            let follows =
                |back: usize, text: &str| index >= back && is(tokens.get(index - back), text);
            if let TokenTree::Group(group) = token {
                let depth = inline_depth + usize::from(follows(2, "mod"));
                self.walk(group.stream(), &path, depth);
            } else if matches!(token, TokenTree::Ident(_)) || is(Some(token), "*") {
                let continues = is(rest.get(1), ":") && is(rest.get(2), ":");
                if follows(1, ".") && !continues {
                    path.push('.');
                }
                path += &token.to_string();
                if continues {
                    path += "::";
                    index += 3;
                    continue;
                }
                self.mentions.push(Mention {
                    path,
                    line: token.span().start().line,
                    inline_depth,
                });
            }
            path = if is(Some(token), ",") {
                prefix.to_owned()
            } else {
                String::new()
            };
            index += 1;
        }
    }

    /// Returns how many tokens the item at the start of `tokens` has.
    fn skip_item(&mut self, tokens: &[TokenTree]) -> usize {
        for (index, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    return index + 1;
                }
                TokenTree::Punct(punct) if punct.as_char() == ';' => {
                    if is(tokens.get(index - 2), "mod") {
                        self.test_modules.push(tokens[index - 1].to_string());
                    }
                    return index + 1;
                }
                _ => {}
            }
        }
        // A field or a variant has no such end, so only the attribute is skipped.
        2
    }
}

fn is_test_attribute(tokens: &[TokenTree]) -> bool {
    is(tokens.first(), "#")
        && tokens
            .get(1)
            .is_some_and(|body| body.to_string().replace(' ', "") == "[cfg(test)]")
}

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    match token {
        Some(TokenTree::Ident(ident)) => ident == text,
        Some(TokenTree::Punct(punct)) => text.chars().eq([punct.as_char()]),
        _ => false,
    }
}
