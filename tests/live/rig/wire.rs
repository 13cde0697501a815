//! One reply as the event stream of each host's model API.

use serde_json::{Value, json};

use super::script::{FULL_CONTEXT, Reply};
use crate::support::fresh_id;

/// A reply with this word claims more tokens than fit, so Claude Code and Codex compact after it.
pub const FILLS_CONTEXT: &str = "FILLS_CONTEXT";

/// How the API at this path, below `/v1/`, streams a reply of a model.
pub fn of(api: &str) -> Option<fn(&Reply, &Value) -> String> {
    fn named(event: Value) -> String {
        format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
    }
    Some(match api {
        "messages" => |reply, model| messages(reply, model).map(named).concat(),
        "responses" => |reply, _| responses(reply).map(named).concat(),
        "chat/completions" => |reply, model| {
            chat(reply, model).map(|chunk| format!("data: {chunk}\n\n")).concat()
                + "data: [DONE]\n\n"
        },
        _ => return None,
    })
}

fn messages(reply: &Reply, model: &Value) -> [Value; 6] {
    let (block, delta, stop) = match reply {
        Reply::Call(name, input) => (
            json!({"type": "tool_use", "id": format!("toolu_{}", fresh_id()), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        other => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": words(other)}),
            "end_turn",
        ),
    };
    let input = if delta.to_string().contains(FILLS_CONTEXT) { 990_000 } else { 10 };
    let usage = json!({"input_tokens": input, "output_tokens": 10});
    let message = json!({
        "id": format!("msg_{}", fresh_id()), "type": "message", "role": "assistant",
        "model": model, "content": [], "stop_reason": null, "stop_sequence": null, "usage": usage,
    });
    [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(reply: &Reply) -> [Value; 3] {
    let id = fresh_id();
    let item = match reply {
        Reply::Call(name, input) => {
            let mut call = match input {
                Value::String(_) => json!({"type": "custom_tool_call", "input": input}),
                _ => json!({"type": "function_call", "arguments": input.to_string()}),
            };
            call["call_id"] = json!(format!("call_{id}"));
            call["name"] = json!(name);
            if let Some((namespace, name)) = name.split_once('.') {
                (call["namespace"], call["name"]) = (json!(namespace), json!(name));
            }
            call
        }
        other => json!({
            "type": "message", "id": format!("msg_{id}"), "role": "assistant",
            "content": [{"type": "output_text", "text": words(other)}],
        }),
    };
    let input = if item.to_string().contains(FILLS_CONTEXT) { 2_000_000 } else { 1200 };
    let usage = json!({"input_tokens": input, "output_tokens": 50, "total_tokens": input + 50});
    [
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

/// Each reply takes 1,200 tokens in (200 of them cached) and 50 out (10 of them reasoning).
fn chat(reply: &Reply, model: &Value) -> [Value; 2] {
    let id = fresh_id();
    let call = |index: usize, name: &str, input: &Value| {
        let function = json!({"name": name, "arguments": input.to_string()});
        let id = if model == "counting" { (index + 1).to_string() } else { fresh_id() };
        json!({"index": index, "id": format!("call_{id}"), "type": "function", "function": function})
    };
    let (delta, finish) = match reply {
        Reply::Call(name, input) => (json!({"tool_calls": [call(0, name, input)]}), "tool_calls"),
        Reply::Calls(calls) => {
            let calls = calls.iter().enumerate().map(|(at, (name, input))| call(at, name, input));
            (json!({"tool_calls": Value::from_iter(calls)}), "tool_calls")
        }
        other => (json!({"role": "assistant", "content": words(other)}), "stop"),
    };
    let tokens_in = if delta.to_string().contains(FULL_CONTEXT) { 199_000 } else { 1200 };
    let usage = json!({
        "prompt_tokens": tokens_in, "prompt_tokens_details": {"cached_tokens": 200},
        "completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 10},
        "total_tokens": tokens_in + 50,
    });
    [(delta, None, None), (json!({}), Some(finish), Some(usage))].map(|(delta, finish, usage)| {
        json!({
            "id": id, "object": "chat.completion.chunk", "created": 0, "model": "mock",
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}], "usage": usage,
        })
    })
}

fn words(reply: &Reply) -> &str {
    let Reply::Text(text) = reply else { panic!("{reply:?} is not for the wire") };
    text
}
