"""The files of OpenAI's Batch API. Requests and their results share a `custom_id`.

A request is `{"custom_id", "method", "url", "body"}`. A result is `{"custom_id", "response":
{"status_code", "body"}, "error"}`, and has no prompt. Results come in any order. The bodies are
those of chat completions or of the Responses API.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from raydist.dialogue import FAILED, Question
from raydist.readers.chat import conversation
from raydist.readers.log import Entry, Log
from raydist.readers.logs.openai_chat import answers_of, date_of
from raydist.readers.replies import RecordError
from raydist.readers.requests import chat_request


def fits(record: Any) -> bool:
    if not isinstance(record, dict) or "custom_id" not in record:
        return False
    return isinstance(record.get("body") or record.get("response") or record.get("error"), dict)


def read(log: Log, records: Sequence[tuple[int, Any]]) -> None:
    results, versions = [], Counter[str]()
    for line, record in records:
        with log.record(line, "a line of a Batch file"):
            id = str(record["custom_id"])
            if "body" in record:
                if re.search("embeddings|moderations|images|videos", url := str(record.get("url"))):
                    raise RecordError(f"it asks {url:.40} for something other than an answer")
                request = chat_request(record["body"])
                question = replace(conversation(request["messages"], request)[0], id=id)
                log.entries.append(Entry(line, "", question, None, given=len(question.messages)))
                log.sampled_with("", request)
            elif record.get("error") or str(record["response"].get("status_code", 200)) != "200":
                results.append((line, id, [FAILED]))
            elif body := record["response"]["body"]:
                results.append((line, id, answers_of(log, body)))
                versions[str(body.get("model") or log.name)] += 1
                log.days[""].update(date_of(body))
            else:
                raise RecordError("its response has no body")
    model = versions.most_common(1)[0][0] if versions else log.name
    if len(versions) > 1:
        log.note(f"{log.path.name} has replies of {', '.join(versions)}, which count as one model.")
    log.days[model], log.knows_ends = log.days.pop("", set()), True
    for line, id, answers in results:
        log.entries += [Entry(line, model, Question(id=id), answer) for answer in answers]
