from tests.support.hub import hub as hub
