"""The four wire protocols: each reads a request, and streams one call or the end of the turn."""

import json
from uuid import uuid4

from tests.hosts.script import Request, Result, Said

DONE = "done"


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or [] if "text" in part)


def fresh_id(prefix):
    return f"{prefix}_{uuid4().hex}"


class Messages:
    """Claude Code."""

    path = "/v1/messages"

    @staticmethod
    def read(body):
        history = []
        for message in body["messages"]:
            content = message["content"]
            if message["role"] == "user":
                for part in [content] if isinstance(content, str) else content:
                    if isinstance(part, str):
                        history.append(Said(part))
                    elif part["type"] == "tool_result":
                        history.append(Result(text_of(part.get("content"))))
                    else:
                        history.append(Said(text_of([part])))
        tools = [tool["name"] for tool in body.get("tools", [])]
        return Request(text_of(body.get("system")), tools, history)

    @staticmethod
    def stream(call):
        if call:
            block = {"type": "tool_use", "id": fresh_id("toolu"), "name": call.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": DONE}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": fresh_id("msg"), "role": "assistant", "model": "mock", "content": []}
        stop = {"stop_reason": "tool_use" if call else "end_turn"}
        return [
            {"type": "message_start", "message": {"type": "message", "usage": usage, **message}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ]


class ChatCompletions:
    """Copilot CLI, Goose and OpenCode."""

    path = "/v1/chat/completions"

    @staticmethod
    def read(body):
        kinds = {"user": Said, "tool": Result}
        messages = [(each["role"], text_of(each.get("content"))) for each in body["messages"]]
        return Request(
            "\n".join(text for role, text in messages if role in ("system", "developer")),
            [tool[tool["type"]]["name"] for tool in body.get("tools") or []],
            [kinds[role](text) for role, text in messages if role in kinds],
        )

    @staticmethod
    def stream(call):
        if call:
            function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
            entry = {"index": 0, "id": fresh_id("call"), "type": "function", "function": function}
            delta = {"role": "assistant", "tool_calls": [entry]}
        else:
            delta = {"role": "assistant", "content": DONE}
        chunk = {"id": fresh_id("chat"), "object": "chat.completion.chunk", "model": "mock"}
        last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        return [
            {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
            {**chunk, "choices": [last], "usage": usage},
            "[DONE]",
        ]


class Responses:
    """Codex."""

    path = "/v1/responses"

    @staticmethod
    def read(body):
        system, history = [body.get("instructions", "")], []
        offered = list(body.get("tools") or [])
        for item in body["input"]:
            offered += item.get("tools", [])
            if item.get("type", "").endswith("_call_output"):
                history.append(Result(text_of(item["output"])))
            elif item.get("role") == "user":
                history.append(Said(text_of(item["content"])))
            elif item.get("type") == "agent_message":  # the default model's task for a subagent
                history += [Said(part.get("encrypted_content", "")) for part in item["content"]]
            elif item.get("role") == "developer":
                system.append(text_of(item.get("content")))
        tools = []
        for tool in offered:
            if tool["type"] == "namespace":
                tools += [f"{tool['name']}.{member['name']}" for member in tool["tools"]]
            else:
                tools.append(tool.get("name", tool["type"]))
        return Request("\n".join(system), tools, history)

    @staticmethod
    def stream(call):
        if call:
            namespace, _, name = call.tool.rpartition(".")
            item = {"call_id": fresh_id("call"), "name": name, "namespace": namespace or None}
            if isinstance(call.arguments, str):
                item |= {"type": "custom_tool_call", "input": call.arguments}
            else:
                item |= {"type": "function_call", "arguments": json.dumps(call.arguments)}
        else:
            content = [{"type": "output_text", "text": DONE}]
            item = {"type": "message", "role": "assistant", "content": content}
        response = {"id": fresh_id("resp")}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]


class GenerateContent:
    """Gemini CLI."""

    path = ":streamGenerateContent"

    @staticmethod
    def read(body):
        history = []
        for message in body["contents"]:
            for part in message["parts"] if message["role"] == "user" else []:
                if "functionResponse" in part:
                    history.append(Result(json.dumps(part["functionResponse"]["response"])))
                else:
                    history.append(Said(text_of([part])))
        groups = [group.get("functionDeclarations", []) for group in body.get("tools", [])]
        tools = [tool["name"] for group in groups for tool in group]
        return Request(text_of(body.get("systemInstruction", {}).get("parts")), tools, history)

    @staticmethod
    def stream(call):
        part = {"text": DONE}
        if call:
            part = {"functionCall": {"name": call.tool, "args": call.arguments}}
        content = {"role": "model", "parts": [part]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


PROTOCOLS = (Messages, ChatCompletions, Responses, GenerateContent)
