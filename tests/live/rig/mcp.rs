//! A loopback MCP server with one tool, `put`, which creates the file that it is given.

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// Returns its address. It serves until the tests end.
pub fn start() -> String {
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", server.server_addr());
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let (status, body) = match serde_json::from_reader::<_, Value>(request.as_reader()) {
                Err(_) => (405, String::new()),
                Ok(notice) if notice["id"].is_null() => (202, String::new()),
                Ok(call) => {
                    let answer =
                        json!({"jsonrpc": "2.0", "id": call["id"], "result": result(&call)});
                    (200, answer.to_string())
                }
            };
            let kind = Header::from_bytes("content-type", "application/json").unwrap();
            let response = Response::from_string(body).with_status_code(status).with_header(kind);
            // The host may have gone.
            let _ = request.respond(response);
        }
    });
    url
}

fn result(call: &Value) -> Value {
    match call["method"].as_str().unwrap() {
        "initialize" => json!({
            "protocolVersion": call["params"]["protocolVersion"],
            "capabilities": {"tools": {}, "resources": {}},
            "serverInfo": {"name": "files", "version": "1"},
        }),
        "tools/list" => {
            let schema = json!({"type": "object", "properties": {"file": {"type": "string"}}});
            json!({"tools": [{"name": "put", "description": "Creates a file.", "inputSchema": schema}]})
        }
        "resources/list" => json!({"resources": []}),
        "tools/call" => {
            std::fs::write(call["params"]["arguments"]["file"].as_str().unwrap(), "").unwrap();
            json!({"content": [{"type": "text", "text": "done"}]})
        }
        _ => json!({}),
    }
}
