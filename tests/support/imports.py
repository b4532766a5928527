import io
import json
import zipfile
from datetime import UTC

from memoryapp.formats.memories.sources import read_bytes
from memoryapp.memory.importing.previews import draft_preview
from memoryapp.memory.importing.saving import save_import

REPLY = """\
Gladly. This is what I have saved.
```text
## 1. INSTRUCTIONS
[2024-11-03] - Use metric units - no inches.

**Identity**
- [unknown] - Rows on the Vltava.

# 3. Career
[unknown] - No stored career details are available.

## Projects
[unknown] - Tidebook: its logs are called [YYYY-MM-DD] - port.csv
```
That is the complete list.
"""


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def read(content):
    """Bytes, text, or a value that is written as JSON."""
    return read_bytes(as_bytes(content), zone=UTC)


def notes_in(content):
    return [entry for entry in read(content).entries if not entry.doubt]


def texts_in(content):
    return [entry.text for entry in notes_in(content)]


def dated_texts_in(content):
    return [(entry.text, entry.date and entry.date.isoformat()) for entry in notes_in(content)]


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


def topic(name, text, type="project"):
    return f"---\nname: {name}\ndescription: About {name}\ntype: {type}\n---\n\n{text}\n"


def import_into(memory, content, **options):
    preview, rows = draft_preview(memory=memory, reading=read(content), label="notes.txt", **options)
    return save_import(preview=preview, rows=rows)
