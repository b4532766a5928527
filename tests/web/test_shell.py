def test_the_frame_links_to_every_section(owner_client):
    html = owner_client.get("/settings/").text
    for section in ("memory", "chat", "inbox", "inspector", "activity", "agents", "settings"):
        assert f'href="/{section}/"' in html
