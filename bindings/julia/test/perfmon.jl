affinities() = [on_thread(allowed_cpus, thread) for thread in 1:last(worker_threads())]

@testset "perfmon runs once for each group, and leaves the threads as they were" begin
    before = affinities()
    runs = Ref(0)
    work() = (runs[] += 1; touch_fresh_pages())
    groups = (PLANTED, "page-faults", "minor-faults")
    options = (cpuids = last(CPUS), scope = :process, print = false)
    perfmon(work, groups; options...)
    metrics, events = perfmon(work, groups; options...)
    @test runs[] == 6
    @test collect(keys(events)) == collect(keys(metrics)) == ["PLANTED", "Custom", "Custom #3"]
    @test all(group -> about(first(values(only(group))), PAGES), values(events))
    @test metrics["PLANTED"][1]["Twice the faults"] == 2events["PLANTED"][1]["page-faults"]
    @test !PerfMon.isinitialized()

    @test_throws "planted" perfmon(() -> error("planted"), "OS")
    @test_throws CounterError perfmon(work, ["OS", "NO_SUCH_GROUP"])
    @test runs[] == 6
    @test !PerfMon.isinitialized()
    @test affinities() == before
    perfmon(() -> @test(affinities() == before), "page-faults"; autopin = false, print = false)
end

function uneven_work()
    Threads.@threads :static for share in 1:Threads.nthreads()
        touch_fresh_pages(share * PAGES)
    end
end

@testset "each thread's faults land in its own column" begin
    if 2 <= Threads.nthreads() <= parse(Int, read(`nproc`, String))
        options = (cpuids = reverse(CPUS[1:Threads.nthreads()]), scope = :process, print = false)
        _, events = last([perfmon(uneven_work, "page-faults"; options...) for _ in 1:2])
        for (share, thread) in enumerate(events["Custom"])
            @test about(thread["page-faults"], share * PAGES)
        end
        _, events = fetch(Threads.@spawn perfmon(touch_fresh_pages, "page-faults"; print = false))
        @test length(events["Custom"]) == Threads.nthreads()
        @test sum(thread -> thread["page-faults"], events["Custom"]) >= PAGES
    else
        say_skipped("columns", "this needs two or more threads, and a CPU for each")
    end
end

@testset "@perfmon prints a table of events and one of metrics" begin
    pages = PAGES
    local events
    text = printed_by() do
        _, events = @perfmon PLANTED cpuids = CPUS scope = :process touch_fresh_pages(pages)
    end
    faults = Int(events["PLANTED"][1]["page-faults"])
    @test faults >= PAGES
    @test contains(text, "Group: PLANTED (this process on CPU")
    @test contains(text, r"│ Event +│ +Thread 1 │") && contains(text, r"│ Metric +│ +Thread 1 │")
    @test contains(text, Regex("│ page-faults +│ +$faults │"))
    @test contains(text, Regex("│ Twice the faults +│ +$(2faults) │"))
    @test !contains(printed_by(() -> @perfmon "page-faults" nothing), "Metric")
    @test isempty(printed_by(() -> @perfmon "page-faults" print = false nothing))
end
