from django.urls import include, path

from memoryapp.web.transfer import exports, folder, imports, previews

preview_patterns = [
    path("", previews.show, name="import-preview"),
    path("save/", previews.save, name="import-save"),
    path("discard/", previews.discard, name="import-discard"),
    path("tick/", previews.tick, name="import-tick-all"),
    path("choices/", previews.choose, name="import-choices"),
    path("dates/", previews.settle_dates, name="import-dates"),
    path("groups/<int:group>/", previews.choose_scope, name="import-scope"),
    path("rows/<uuid:row_id>/tick/", previews.tick, name="import-tick"),
    path("rows/<uuid:row_id>/edit/", previews.edit, name="import-edit"),
    path("rows/<uuid:row_id>/split/", previews.split, name="import-split"),
    path("rows/<uuid:row_id>/merge/", previews.merge, name="import-merge"),
]

urlpatterns = [
    path("memory/import/", imports.start, name="import"),
    path("memory/import/<uuid:preview_id>/", include(preview_patterns)),
    path("memory/imports/<uuid:batch_id>/undo/", imports.undo, name="import-undo"),
    path("memory/export/", exports.export, name="export"),
    path("memory/export/<uuid:project_id>/agents/", exports.agents_section, name="export-agents"),
    path("settings/folder/", folder.show, name="notes-folder"),
    path("settings/folder/stop/", folder.stop, name="notes-folder-stop"),
]
