@testset "before init there is nothing" begin
    @test !PerfMon.isinitialized()
    @test PerfMon.get_number_of_groups() == PerfMon.get_number_of_threads() == 0
    @test isnothing(PerfMon.add_event_set("OS"))
    @test isnothing(PerfMon.start_counters())
    @test isnothing(PerfMon.get_result(1, 1, 1))
    @test isempty(PerfMon.get_event_results())
end

@testset "supported groups are those that can be counted" begin
    groups = PerfMon.supported_groups()
    @test groups["OS"].name == "OS"
    @test contains(groups["OS"].shortinfo, "page faults")
    @test PerfMon.isgroupsupported("OS") && PerfMon.isgroupsupported("os")
    @test PerfMon.isgroupsupported("CPI") == haskey(groups, "CPI") == HAS_PMU
    @test !PerfMon.isgroupsupported("NO_SUCH_GROUP")
end

@testset "names and ids" begin
    @test PerfMon.init(CPUS)
    @test PerfMon.get_number_of_threads() == length(CPUS)
    @test PerfMon.add_event_set(PLANTED) === 1
    @test PerfMon.add_event_set("task-clock:PMC3, minor-faults:PMC4") === 2
    @test PerfMon.get_number_of_groups() == 2
    @test PerfMon.get_name_of_group.(0:3) == [nothing, "PLANTED", "Custom", nothing]
    @test PerfMon.get_shortinfo_of_group(1) == "Planted"
    @test strip(PerfMon.get_longinfo_of_group(1)) == "At length."
    @test PerfMon.get_number_of_events.(1:2) == [2, 2]
    @test PerfMon.get_number_of_metrics.(1:2) == [2, 0]
    @test PerfMon.list_events("Custom") == ["task-clock", "minor-faults"]
    @test PerfMon.list_metrics(1) == ["Twice the faults", "Undefined"]
    @test PerfMon.get_name_of_counter.(2, 0:3) == [nothing, "PMC3", "PMC4", nothing]
    @test isnothing(PerfMon.get_name_of_event(1, 2^32 + 1))
    @test isnothing(PerfMon.get_name_of_metric(2, 1))
    @test PerfMon.get_id_of_group("Custom") === 2
    @test PerfMon.get_id_of_event("PLANTED", "emulation-faults") === 2
    @test PerfMon.get_id_of_metric(1, "Undefined") === 2
    @test_throws "try PLANTED, Custom" PerfMon.get_id_of_group("OS")
    @test_throws "try page-faults" PerfMon.get_id_of_event(1, "cycles")
    @test_throws "there are none" PerfMon.get_id_of_metric(2, "CPI")
    @test PerfMon.get_id_of_active_group() === 0
    @test PerfMon.setup_counters(2) && !PerfMon.setup_counters(3)
    @test PerfMon.get_id_of_active_group() === 2
    @test isnothing(PerfMon.finalize())
    @test PerfMon.get_number_of_groups() == 0
end

function measure_in_steps(pages)
    PerfMon.init(first(CPUS); scope = :process)
    planted, custom = PerfMon.add_event_set(PLANTED), PerfMon.add_event_set("minor-faults")
    PerfMon.setup_counters(planted)
    PerfMon.start_counters()
    touch_fresh_pages(pages)
    PerfMon.read_counters()
    touch_fresh_pages(2pages)
    PerfMon.switch_group(custom)
    touch_fresh_pages(4pages)
    PerfMon.stop_counters()
    touch_fresh_pages(pages)
end

@testset "totals, last results and switching" begin
    # The first pass compiles.
    with_threads_pinned(() -> foreach(measure_in_steps, (1, PAGES)), CPUS[1:1])
    @test PerfMon.get_scope() == :process
    @test about(PerfMon.get_result(1, 1, 1), 3PAGES)
    @test about(PerfMon.get_last_result(1, 1, 1), 2PAGES)
    @test about(PerfMon.get_result(2, 1, 1), 4PAGES)
    @test PerfMon.get_metric(1, 1, 1) == 2PerfMon.get_result(1, 1, 1)
    @test PerfMon.get_last_metric(1, 1, 1) == 2PerfMon.get_last_result(1, 1, 1)
    @test isnan(PerfMon.get_metric(1, 2, 1))
    @test 0 < PerfMon.get_time_of_group(1) < 60
    for wrong in ((0, 1, 1), (1, 3, 1), (1, 1, 0), (1, 1, 2))
        @test isnothing(PerfMon.get_result(wrong...)) && isnothing(PerfMon.get_metric(wrong...))
    end

    faults = PerfMon.get_last_result(1, 1, 1)
    row = ["page-faults" => faults, "emulation-faults" => 0]
    @test collect(keys(PerfMon.get_event_results())) == ["PLANTED", "Custom"]
    @test collect(PerfMon.get_event_results()["PLANTED"][1]) == row
    @test collect.(PerfMon.get_event_results("PLANTED")) == [row]
    @test collect(PerfMon.get_event_results(1, 1)) == row
    @test PerfMon.get_event_results(1, "page-faults") == [faults]
    @test PerfMon.get_event_results("PLANTED", 1, 1) == faults
    @test PerfMon.get_metric_results(1, "Twice the faults", 1) == 2faults
    @test PerfMon.get_metric_results()["PLANTED"][1]["Twice the faults"] == 2faults
    @test isempty(PerfMon.get_metric_results("Custom", 1))
    @test fetch(Threads.@spawn PerfMon.get_last_result(1, 1, 1)) == faults
end

@testset "the automatic scope is the widest that is permitted" begin
    whole_cpus = try
        PerfMon.init(CPUS; scope = :cpus) && PerfMon.add_event_set("page-faults") == 1
    catch failure
        @test failure.code == -Libc.EACCES
        false
    end
    PerfMon.init(CPUS)
    @test PerfMon.get_scope() == (whole_cpus ? :cpus : :process)
end

@testset "mistakes are errors with a reason" begin
    @test_throws CounterError PerfMon.init([100_000])
    @test_throws ArgumentError PerfMon.init(Int[])
    @test_throws ArgumentError PerfMon.init(0; scope = :thread)
    PerfMon.init()
    @test_throws "page-fualts" PerfMon.add_event_set("page-fualts")
    @test_throws "no group has been set up" PerfMon.start_counters()
    @test_throws CounterError PerfMon.get_result(PerfMon.add_event_set("page-faults"), 1, 1)
    @test_throws "has not been read" PerfMon.get_metric(PerfMon.add_event_set(PLANTED), 1, 1)
    PerfMon.finalize()
end

@testset "hardware events" begin
    partly = group_file("EVENTSET\nA instructions\nB page-faults\n\nMETRICS\nPer fault A/B")
    measure() = perfmon(touch_fresh_pages, partly; print = false, finalize = false,
                        cpuids = CPUS[1])
    if HAS_PMU
        @test measure()[2]["PLANTED"][1]["instructions"] > PAGES
    else
        say_skipped("counting instructions", "this machine has no PMU")
        metrics, events = measure()
        @test_throws "no hardware PMU" events["PLANTED"][1]["instructions"]
        @test_throws CounterError metrics["PLANTED"][1]["Per fault"]
        @test_throws KeyError events["PLANTED"][1]["cycles"]
        @test copy(events["PLANTED"][1]) == events["PLANTED"][1]
        @test collect(keys(events["PLANTED"][1])) == ["page-faults"]
        @test events["PLANTED"][1]["page-faults"] >= PAGES
        @test any(contains("instructions"), PerfMon.get_remarks(1))
        @test_throws "instructions" PerfMon.get_result(1, 1, 1)
        @test_throws "instructions" PerfMon.get_metric(1, 1, 1)
        @test_throws "cycles" PerfMon.add_event_set("cycles,page-faults")
        @test_throws CounterError PerfMon.add_event_set("CPI")
    end
    PerfMon.finalize()
end
