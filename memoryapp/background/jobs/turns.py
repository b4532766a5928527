from memoryapp.background.supervisor import Job, Place
from memoryapp.chat.running.runner import Runner

JOBS = [Job(name="chat turns", run=Runner().run, every=None, place=Place.WEB)]
