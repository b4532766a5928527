"""The notes folder: one Markdown file a note, kept in step both ways."""

from .choosing import choose_folder as choose_folder
from .choosing import folder_of as folder_of
from .choosing import remove_erased as remove_erased
from .choosing import stop_using_folder as stop_using_folder
from .syncing import sync_and_settle as sync_and_settle
from .syncing import sync_folder as sync_folder
