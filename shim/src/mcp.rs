//! The MCP server: identity, tool list and lifetime.

use std::sync::Arc;

use proto::{
    Client, Error, Result, VERSION,
    calls::{GetRules, Target},
    catalogue::{self, Envelope, JsonObject, Summarize, Tool, Visitor},
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        self, CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};

use crate::forward;

struct Server {
    client: Client,
    target: Target,
}

/// Speaks MCP on stdin and stdout until stdin closes.
pub fn serve(client: Client, mut target: Target) -> Result<()> {
    if let Some(project) = std::env::var_os("CLAUDE_PROJECT_DIR") {
        target.cwd = Target::directory(project.into()).cwd.or(target.cwd);
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Error::internal)?;
    let outcome = runtime.block_on(async {
        match (Server { client, target })
            .serve(rmcp::transport::io::stdio_pipes())
            .await
        {
            Ok(running) => running.waiting().await.map(drop).map_err(Error::internal),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(proto::Code::RequestInvalid
                .because(format!("the client did not open an MCP session: {error}"))),
        }
    });
    // A blocking read of stdin cannot be cancelled, so it must not be waited for.
    runtime.shutdown_background();
    outcome
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_tools()
                .enable_tool_list_changed()
                .build(),
        )
        .with_server_info(Implementation::new("repo-knowledge", VERSION))
        .with_instructions(catalogue::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut list = ToolList::default();
        catalogue::visit(&mut list);
        Ok(ListToolsResult::with_all_items(list.0))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default();
        let call = forward::call(&self.client, &self.target, &request.name, arguments).ok_or_else(
            || ErrorData::invalid_params(format!("there is no tool named {}", request.name), None),
        )?;
        tokio::select! {
            result = call => Ok(result.into()),
            () = context.ct.cancelled() => Err(ErrorData::internal_error("the call was cancelled", None)),
        }
    }
}

#[derive(Default)]
struct ToolList(Vec<model::Tool>);

impl ToolList {
    fn add<T: Tool>(&mut self, read_only: bool, output_schema: JsonObject) {
        let annotations = ToolAnnotations::new()
            .read_only(read_only)
            .destructive(T::DESTRUCTIVE)
            .idempotent(T::REPEATABLE)
            .open_world(T::REACHES_GITHUB);
        let mut tool = model::Tool::new(T::NAME, T::DESCRIPTION, catalogue::input_schema::<T>())
            .with_title(T::TITLE)
            .with_raw_output_schema(Arc::new(output_schema))
            .with_annotations(annotations);
        if T::NAME == GetRules::NAME {
            // Claude Code otherwise hides a tool until the model searches for it.
            tool = tool.with_meta(
                JsonObject::from_iter([("anthropic/alwaysLoad".to_owned(), true.into())]).into(),
            );
        }
        self.0.push(tool);
    }
}

impl Visitor for ToolList {
    fn read<T: Tool>(&mut self) {
        self.add::<T>(true, catalogue::output_schema::<T::Answer>());
    }

    fn write<T: Tool<Answer: Summarize>>(&mut self) {
        self.add::<T>(false, catalogue::output_schema::<Envelope<T::Answer>>());
    }
}
