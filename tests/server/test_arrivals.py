from reviewapp.accounts import tokens
from reviewapp.server.arrivals import sender_is_known


def test_a_sender_is_known_by_a_token_or_a_session(owner, rf, client, monkeypatch):
    # It would close the connection that holds this test's rows.
    monkeypatch.setattr("reviewapp.server.arrivals.close_old_connections", lambda: None)
    client.force_login(owner)
    token, session = tokens.issue(user=owner, name="test"), client.cookies["walkaround_session"].value

    def known(**headers):
        return sender_is_known(rf.post("/api/", headers=headers))

    assert known(Authorization=f"Bearer {token}")
    assert known(Cookie=f"walkaround_session={session}")
    assert not known()
    assert not known(Authorization="Bearer wrong", Cookie="walkaround_session=wrong-as-well")
