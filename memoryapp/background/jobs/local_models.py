from memoryapp.background.supervisor import Job, Place
from memoryapp.chat.setup.downloads import prepare_fixed_model, run_next_download

JOBS = [
    Job(name="model downloads", run=run_next_download, every=1, place=Place.WEB),
    Job(name="fixed model", run=prepare_fixed_model, every=None, place=Place.WEB),
]
