//! brush-parser's syntax tree, with its tokens corrected where it differs from bash.

use brush_parser::ast::Program;
use brush_parser::{ParserOptions, Token, parse_tokens, uncached_tokenize_str};

use super::Unreadable;

/// As in a non-interactive bash, `!(…)` is a negated subshell and no pattern.
pub fn options() -> ParserOptions {
    ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() }
}

pub fn unreadable(cause: impl ToString) -> Unreadable {
    Unreadable::Syntax(cause.to_string().chars().take(100).collect())
}

pub fn tree(text: &str) -> Result<Program, Unreadable> {
    // The tokenizer never ends on an empty here-document tag in the last line.
    let text = format!("{text}\n\n");
    let options = options();
    let mut tokens =
        uncached_tokenize_str(&text, &options.tokenizer_options()).map_err(unreadable)?;
    if text.contains("<<") && text.contains('$') {
        tokens = rejoin_expansions(tokens, &text);
        if !covers(&tokens, &text) {
            return Err(unreadable("a here-document shares its line with nested expansions"));
        }
    }
    parse_tokens(&separate_parentheses(tokens), &options).map_err(unreadable)
}

fn is_operator(token: &Token, wanted: &str) -> bool {
    matches!(token, Token::Operator(operator, _) if operator == wanted)
}

/// After `<<TAG` on the same line, the inside of `$(…)` and `${…}` wrongly becomes separate tokens.
fn rejoin_expansions(tokens: Vec<Token>, text: &str) -> Vec<Token> {
    let offsets: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let mut repaired: Vec<Token> = Vec::with_capacity(tokens.len());
    for mut token in tokens {
        // The operator is followed by its tag, the body and the tag again.
        let in_document = (repaired.iter().rev().take(3))
            .any(|earlier| is_operator(earlier, "<<") || is_operator(earlier, "<<-"));
        if let Token::Word(word, span) = &mut token
            && !in_document
            && ["$(", "${", "$["].iter().any(|opener| word.contains(opener))
            && let (Some(&start), Some(&end)) =
                (offsets.get(span.start.index), offsets.get(span.end.index))
            && let Some(source) = text.get(start..end)
        {
            let inside = |earlier: &mut Token| {
                let at = earlier.location();
                at.start.index > span.start.index && at.end.index <= span.end.index
            };
            while repaired.pop_if(inside).is_some() {}
            *word = source.trim_start().trim_start_matches("\\\n").trim_start().to_owned();
        }
        repaired.push(token);
    }
    repaired
}

/// Whether the tokens hold all of the text but blanks and comments. Nested expansions can lose some.
fn covers(tokens: &[Token], text: &str) -> bool {
    let mut rest: Vec<char> = text.chars().collect();
    for span in tokens.iter().map(Token::location) {
        rest.get_mut(span.start.index..span.end.index).unwrap_or_default().fill('\n');
    }
    rest.split(|&c| c == '\n')
        .all(|gap| gap.iter().find(|c| !" \t\\".contains(**c)).is_none_or(|&c| c == '#'))
}

/// `( (a) )` is two subshells, but the parser takes any two parentheses for arithmetic.
fn separate_parentheses(tokens: Vec<Token>) -> Vec<Token> {
    let mut separated: Vec<Token> = Vec::with_capacity(tokens.len());
    for token in tokens {
        if let Some(last) = separated.last()
            && ["(", ")"].iter().any(|mark| is_operator(last, mark) && is_operator(&token, mark))
            && last.location().end.index != token.location().start.index
        {
            separated.push(Token::Operator("\n".into(), token.location().clone()));
        }
        separated.push(token);
    }
    separated
}
