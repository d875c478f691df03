"""Who may use each address. `NAME:POST` is for a method that needs more than the others."""

_LEVELS = {
    "anyone": """
        healthz readyz sign_in welcome schema api_docs vehicles:capture vehicles:api_capture
        sso sso_callback sso_accept
    """,
    "signed in": "home account sign_out sso_connect api:projects",
    "site admin": """
        metrics site_log people person invite add_token revoke_token new_project api:projects:POST
        sso_disconnect watches:POST
    """,
    "see": """
        project models activity api:project api:items api:item api:image api:job api:versions
        api:export api:decisions unchecked api:unchecked
        renderings:overview renderings:curve renderings:sign_off renderings:gallery renderings:rendering
        renderings:inbox renderings:pile renderings:faults renderings:fault renderings:api_inbox
        renderings:api_faults renderings:export_fault renderings:other_views renderings:heat
        renderings:close_up renderings:fault_cause renderings:pile_cause renderings:found_by_hand
        claims:claims claims:claim claims:report claims:marked_photo claims:automation claims:version
        claims:chart claims:api_claims claims:api_claim claims:coco claims:masks claims:heat
        vehicles:overview vehicles:verifications vehicles:verification vehicles:evidence vehicles:plate
        vehicles:vehicles vehicles:vehicle vehicles:version vehicles:api_verifications vehicles:api_changes
        vehicles:api_verification vehicles:api_vehicles
    """,
    "submit": """
        import import_report api:imports unchecked:POST api:unchecked:POST claims:api_claims:POST
        imports import_record api_past_imports api_past_import
        vehicles:new_link vehicles:api_links vehicles:api_verifications:POST
    """,
    "review": """
        api:next api:queue api:decisions:POST api:undo team team_chart api_team
        renderings:label renderings:relabel renderings:confirm renderings:fault:POST
        renderings:api_faults:POST
        claims:review claims:close claims:api_close claims:outline claims:prepare
        claims:undo claims:api_undo claims:dismiss claims:api_dismiss
        vehicles:moderate
    """,
    "manage": """
        settings set_member remove_member delete_project project_log retrain activate pin cancel_job
        retry_set_aside delete_version api:version
        api:train api:activate api:cancel
        set_share disagreements settle unsettle api_share api_disagreements api_settle
        undo_import api_undo_import
        erase api_erase retention retention_preview retention_off
        watches look_at_watch remove_watch
        webhooks webhook test_webhook remove_webhook resend_failed resend
        claims:classes claims:edit_class claims:merge_class claims:onnx
    """,
}
NEEDS = {name: level for level, names in _LEVELS.items() for name in names.split()}


def admitted(level, reviewer_role):
    """The people who get in at this level."""
    admins = {"site admin", "admin"}
    members = admins | {"qa", "moderator", "client"}
    return {
        "anyone": members | {"outsider", "anonymous"},
        "signed in": members | {"outsider"},
        "see": members,
        "submit": admins | {reviewer_role, "client"},
        "review": admins | {reviewer_role},
        "manage": admins,
        "site admin": {"site admin"},
    }[level]
