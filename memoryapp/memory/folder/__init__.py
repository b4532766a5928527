"""The notes folder: one Markdown file a note, kept in step both ways."""

from memoryapp.memory.folder.choosing import choose_folder as choose_folder
from memoryapp.memory.folder.choosing import folder_of as folder_of
from memoryapp.memory.folder.choosing import repository_warning as repository_warning
from memoryapp.memory.folder.choosing import stop_using_folder as stop_using_folder
from memoryapp.memory.folder.erased import related_files as related_files
from memoryapp.memory.folder.erased import remove_erased as remove_erased
from memoryapp.memory.folder.syncing import sync_and_settle as sync_and_settle
from memoryapp.memory.folder.syncing import sync_folder as sync_folder
