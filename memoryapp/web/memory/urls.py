from django.urls import include, path

from memoryapp.web.memory import (
    categories,
    clearing,
    drafts,
    editor,
    erasing,
    history,
    note_page,
    notes,
    page,
    projects,
    selection,
    trying,
    use_when,
)

note_patterns = [
    path("", note_page.page, name="note"),
    path("try/", trying.try_message, name="note-try"),
    path("edit/", editor.edit, name="note-edit"),
    path("not-for/<uuid:receipt_id>/", editor.edit, name="note-not-for"),
    path("switch/", notes.switch, name="note-switch"),
    path("use-when/", use_when.suggestion, name="note-use-when"),
    path("revive/", notes.revive, name="note-revive"),
    path("seen/", notes.seen, name="note-seen"),
    path("delete/", notes.delete, name="note-delete"),
    path("restore/", notes.restore, name="note-restore"),
    path("erase/", erasing.erase, name="note-erase"),
    path("history/", history.history, name="note-history"),
    path("history/<int:number>/", history.version, name="note-version"),
    path("history/<int:number>/restore/", notes.restore, name="note-restore"),
]
category_patterns = [
    path("edit/", categories.edit, name="category-edit"),
    path("auto-recall/", categories.auto_recall, name="category-auto-recall"),
    path("delete/", categories.delete, name="category-delete"),
]
project_patterns = [
    path("edit/", projects.edit, name="project-edit"),
    path("clear/", clearing.clear_scope, name="project-clear"),
    path("merge/<uuid:source_id>/", projects.merge, name="project-merge"),
    path("remove/", projects.remove, name="project-remove"),
    path("restore/", projects.restore, name="project-restore"),
]

urlpatterns = [
    path("", page.page, name="memory"),
    path("use-when/", use_when.suggestions, name="use-when"),
    path("try/", trying.try_message, name="try-message"),
    path("notes/new/", editor.new, name="note-new"),
    path("notes/trial/", drafts.trial, name="note-trial"),
    path("notes/draft/", drafts.draft, name="note-draft"),
    path("notes/<uuid:note_id>/", include(note_patterns)),
    path("selection/switch/", selection.switch, name="selection-switch"),
    path("selection/send/", selection.send, name="selection-send"),
    path("selection/move/", selection.move, name="selection-move"),
    path("selection/delete/", selection.delete, name="selection-delete"),
    path("categories/new/", categories.edit, name="category-new"),
    path("categories/<uuid:category_id>/", include(category_patterns)),
    path("projects/new/", projects.edit, name="project-new"),
    path("projects/<uuid:project_id>/", include(project_patterns)),
    path("global/clear/", clearing.clear_scope, name="global-clear"),
    path("clear/", clearing.clear_all, name="clear-all"),
    path("deleted/erase/", erasing.erase, name="deleted-erase"),
    path("batches/<uuid:batch_id>/restore/", clearing.restore_batch, name="batch-restore"),
]
